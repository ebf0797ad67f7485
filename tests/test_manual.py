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
    outputs = [
        re.findall(r"^```text\n|^\$ .*", text, re.MULTILINE)
        for text in (page, REFRESH["refreshed"](page))
    ]
    assert outputs[0] == outputs[1]


def test_every_page_with_an_example_is_run():
    with_code = {
        page.name for page in ROOT.glob("docs/*.md") if "```python" in page.read_text("utf-8")
    }
    assert with_code - set(REFRESH["PAGES"]) == {"theory.md"}  # which has a test of its own


def test_the_changelog_begins_with_this_version():
    assert (
        re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[1]
        == lautum.__version__
    )
