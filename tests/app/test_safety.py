"""The page's guards, and what is left after a job that fails."""

import io
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from lautum.app.uploads import MAX_UPLOAD_BYTES
from lautum.app.workers import Workers
from lautum.app.workspace import Workspace

HOME = "http://127.0.0.1:8000"
MARKUP = "<img src=x onerror=alert(1)>\"'"


def test_every_address_refuses_a_request_without_the_token(visitor):
    for rule in visitor.client.application.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, 1), append_unknown=False)[1]
        for method in rule.methods:
            for query in ("", "token=", "token=s%C3%A9cret"):
                answer = visitor.client.open(path, HOME, method=method, query_string=query)
                assert answer.status_code == 403
                assert "secret" not in answer.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "example.test:8000"}, 403),
        ({"Host": "127.0.0.1:8001"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_another_host_or_origin_is_refused(visitor, headers, status):
    answer = visitor.client.get("/?token=secret", HOME, headers=headers)
    assert answer.status_code == status
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "path", ["static/../web.py", "report/%2e%2e/_page.py", "results/1/save", "demo/rows.csv"]
)
def test_no_other_file_is_served(visitor, path):
    Path("rows.csv").write_text("x,y\n1,2\n")
    visitor.add("rows.csv")
    assert visitor.client.get(f"/{path}?token=secret", HOME).status_code == 404


@pytest.mark.parametrize("name", ["../../out.csv", "/out.csv", "..", "a:\x1b.csv", "é" * 300])
def test_a_files_name_cannot_leave_the_private_folder(visitor, tmp_path, name):
    visitor.go("/?token=secret", {"files": (io.BytesIO(b"x,y\n1,2\n3,4\n"), name)})
    assert "2 rows, 2 columns" in visitor.text
    assert [file.name for file in tmp_path.rglob("*") if file.is_file()] == ["upload"]
    assert visitor.press("Start again").press("Start again").title.startswith("A model for")
    assert not any((tmp_path / "private").iterdir())


def test_an_upload_past_the_limit_is_refused_unread(visitor):
    answer = visitor.client.post(
        "/?token=secret",
        HOME,
        content_type="multipart/form-data; boundary=x",
        environ_overrides={"CONTENT_LENGTH": str(MAX_UPLOAD_BYTES + 1)},
    )
    assert answer.status_code == 413
    assert "the limit of 1 GB" in answer.text


def test_names_and_cells_stay_text_on_every_screen(visitor, patients):
    table = patients("died").replace({"Ours": MARKUP, "F": MARKUP, "yes": MARKUP})
    table.rename(columns={"age": MARKUP, "died": f"died {MARKUP}"}).to_csv("<b>.csv", index=False)
    steps = [
        lambda: visitor.add("<b>.csv").press("Next"),
        lambda: visitor.press("Summary").press("Make the summary"),
        lambda: visitor.press("Question"),
        lambda: visitor.fit(),
        lambda: visitor.press("Predict for one row").choose({MARKUP: "50", "sex": MARKUP}),
        lambda: visitor.press("Predict"),
    ]
    for step in steps:
        assert "<img src=x" in step().text
        assert not visitor.page.select("[onerror], b")


@pytest.fixture
def workspace(tmp_path):
    """With workers that load no numerical library, and so start at once."""
    with closing(Workers("os")) as workers:
        yield Workspace(tmp_path, workers, "")


def test_a_job_that_is_cancelled_dies_or_grows_ends_its_process_and_the_next_gets_one(workspace):
    def worker():
        job = workspace.start("Asking", "os:getpid", {})
        job.finished.wait()
        return job.value

    first = worker()
    assert first == worker() != os.getpid()
    job = workspace.start("Waiting", "time:sleep", {}, 600)
    job.cancel()
    assert job.cancelled
    assert not psutil.pid_exists(first)

    second = worker()
    job = workspace.start("Dying", "os:_exit", {}, 1)
    job.finished.wait()
    assert "lack of memory" in job.failure
    assert not psutil.pid_exists(second)

    third = worker()
    grow = "import os; os.kept = b'x' * 2**28"
    workspace.start("Growing", "builtins:exec", {}, grow).finished.wait()
    assert not psutil.pid_exists(third)


def test_the_library_does_not_import_the_page_nor_the_page_the_numerical_libraries():
    code = (
        "import sys, lautum, lautum.cli; assert not {'flask', 'waitress'} & set(sys.modules); "
        "import lautum.app.server; assert not {'numpy', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
