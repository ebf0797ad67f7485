"""Every example of the manual that needs no outside data runs as it is written."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import lautum

ROOT = Path(__file__).parents[1]
REFRESH = runpy.run_path(str(ROOT / "docs" / "refresh.py"))
PAGES = [name for name, needs in REFRESH["PAGES"].items() if not needs]


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_run_and_print_where_the_page_shows_output(name, tmp_path, monkeypatch):
    page = REFRESH["path_of"](name).read_text(encoding="utf-8")
    if "import torch" in page:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    Path(REFRESH["PENGUINS"]).parent.mkdir(parents=True)
    shutil.copyfile(ROOT / REFRESH["PENGUINS"], REFRESH["PENGUINS"])
    # Figures, and so the words around them, may differ between machines.
    marks = re.compile(r"^```text|^\$ .*", re.MULTILINE)
    assert marks.findall(REFRESH["refreshed"](page)) == marks.findall(page)


def test_every_page_with_an_example_is_run():
    pages = [page for page in ROOT.glob("docs/*.md") if "```python" in page.read_text("utf-8")]
    assert {page.name for page in pages} - set(REFRESH["PAGES"]) == {"theory.md"}  # tested apart


def test_the_changelogs_latest_release_is_this_version():
    changes = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert re.findall(r"^## (\d\S+)", changes, re.MULTILINE)[0] == lautum.__version__
