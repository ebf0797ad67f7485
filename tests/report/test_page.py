import base64
import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import lautum

SECTIONS = (
    "verdict error predictions importance coefficients inputs characteristics method strategies "
    "path trade_off sources"
)
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

# The page allows no script, so one in a page around it takes the measurements.
INSPECTOR = """<iframe width="{width}" height="600" srcdoc="{page}"></iframe><script>
onload = () => {{
  const page = frames[0].document;
  document.body.textContent = JSON.stringify({{
    text: page.body.innerText,
    pictures: [...page.images].map(image => image.naturalWidth),
    active: page.querySelectorAll("script, link, iframe, object, a").length,
    fetched: frames[0].performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    hidden: [...page.querySelectorAll("td")].filter(cell =>
      cell.getBoundingClientRect().right > page.documentElement.clientWidth).length,
  }});
}}</script>"""


def sections(page):
    return re.findall(r' id="(\w+)"', page)


def picture_texts(page):
    pictures = re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', page)
    return ["".join(ElementTree.fromstring(base64.b64decode(one)).itertext()) for one in pictures]


def chromium(path, *flags):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    own = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={path.parent}/profile"]
    command = ["chromium", *own, *offline, *flags, path.as_uri()]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()


@pytest.fixture(scope="module")
def marked_up(fitted, markup):
    assessment = fitted("two", name=markup).assessment_
    return replace(assessment, warnings=[markup], inputs=[markup + "x" * 300]).to_html()


@pytest.mark.parametrize(
    ("task", "words"),
    [("regression", "Error (RMSE)"), ("count", "Rate ratio"), ("many", "softmax")],
)
def test_the_page_has_every_part(fitted, task, words):
    page = fitted(task).assessment_.to_html()
    assert sections(page) == SECTIONS.split()
    assert len(picture_texts(page)) == 10
    assert words in page
    assert not re.search(r"\b(nan|None)\b", re.sub('src=".*?"', "", page))


def test_a_loaded_model_reports_bins_and_the_same_page_each_time(fitted, tmp_path):
    fitted(first_stage="auto").save(tmp_path / "model")
    assessment = lautum.load(tmp_path / "model").assessment_
    page = assessment.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text() == page == assessment.to_html()
    drawn = " ".join(picture_texts(page))
    assert "Bin averages" in drawn
    assert "Target rows" not in drawn
    assert "coefficients" not in sections(page)


def test_without_sources_or_an_estimate_the_page_says_so(fitted):
    page = fitted(rows=2, sources=0, first_stage="auto").assessment_.to_html()
    assert "There is no source" in page
    assert "There is no estimate" in page
    assert not picture_texts(page)


def test_a_notebook_gets_a_fragment_that_styles_only_itself(fitted):
    fragment = fitted(rows=2, sources=0, first_stage="auto").assessment_._repr_html_()
    assert "<body" not in fragment
    selectors = re.findall(r"^ *([^@\s][^{\n]*)\{", fragment, re.MULTILINE)
    assert len(selectors) > 20
    assert all(part.strip().startswith(".lautum") for one in selectors for part in one.split(","))


def test_names_stay_text_in_the_page_and_its_pictures(marked_up):
    assert marked_up.isascii()
    assert "<script" not in marked_up
    assert "\x1b" not in marked_up
    assert sum("<script" in text for text in picture_texts(marked_up)) == 6


@needs_chromium
def test_in_a_browser_the_page_draws_offline_and_fits_a_phone(marked_up, markup, tmp_path):
    path = tmp_path / "inspector.html"
    path.write_text(INSPECTOR.format(width=380, page=html.escape(marked_up)))
    found = json.loads(
        html.unescape(re.search("<body>(.*)</body>", chromium(path, "--dump-dom"))[1])
    )
    assert markup.replace("\x1b", "\\x1b") in found["text"]
    assert "Odds ratio" in marked_up
    assert len(found["pictures"]) == 12
    assert min(found["pictures"]) > 300
    assert found["active"] == found["fetched"] == found["overflow"] == found["hidden"] == 0


@needs_chromium
def test_the_page_prints_on_a_few_sheets(marked_up, tmp_path):
    (tmp_path / "page.html").write_text(marked_up)
    chromium(tmp_path / "page.html", f"--print-to-pdf={tmp_path}/page.pdf")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) <= 6
