"""The page in Chromium, served by the command from an installed wheel."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from lautum.app.uploads import MAX_UPLOAD_BYTES

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("hatchling")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

ROOT = Path(__file__).parents[2]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    wheel = next(folder.glob("*.whl"))
    subprocess.run([*pip, "--no-compile", "--target", folder / "site", wheel], check=True)
    return folder / "site"


@pytest.fixture(scope="module")
def page(installed, served, tmp_path_factory):
    """A phone's window on the page. At the end, Lautum is closed by its own button."""
    private = tmp_path_factory.mktemp("private")
    with served(private, installed) as (server, address), playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.set_default_timeout(120_000)
        asked = []
        faults = []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(address)
        yield page
        page.get_by_role("link", name="Start again").click()
        page.get_by_role("button", name="Close Lautum").click()
        arrive(page, "Lautum is closed")
        assert server.wait(30) == 0
    assert not any(private.iterdir())
    assert faults == []
    assert all(url.startswith((address.partition("?")[0], "data:")) for url in asked)


def arrive(page, title):
    page.get_by_role("heading", name=title, level=1).wait_for()
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_to(page, words):
    """Press Tab until the control that is named so has the focus."""
    name = "(document.activeElement.labels?.[0] ?? document.activeElement).innerText"
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate(f"document.activeElement !== document.body && {name}") == words:
            return
    pytest.fail(f"The keyboard does not reach {words!r}.")


def enter(page, words, title):
    tab_to(page, words)
    page.keyboard.press("Enter")
    arrive(page, title)


def test_the_demo_is_fitted_and_used_by_the_keyboard_alone(page):
    enter(page, "Try the demo", "Your question")
    enter(page, "Fit the model", "Your model")
    assert "This model is of use" in page.inner_text("#verdict")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") > 5
    enter(page, "Predict for one row", "Predict for one row")
    tab_to(page, "flipper_length_mm")
    with page.expect_response(lambda response: "=220" in (response.request.post_data or "")):
        page.keyboard.type("220")
    page.reload()
    assert page.get_by_label("flipper_length_mm").input_value() == "220"
    tab_to(page, "flipper_length_mm")
    page.keyboard.press("Enter")
    arrive(page, "The prediction")
    assert 4_000 < float(page.inner_text("#prediction").replace(",", "")) < 6_500

    page.get_by_role("link", name="Predict", exact=True).press("Enter")
    arrive(page, "Predict for a sheet")
    page.get_by_role("button", name="Predict").press("Enter")
    arrive(page, "Your predictions")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the predictions").press("Enter")
    found = pd.read_excel(download.value.path(), engine="openpyxl")
    assert found["prediction"].corr(found["body_mass_g"]) > 0.7
    assert found["reason_1"].notna().all()


def test_mistakes_are_answered_in_place_and_a_cancelled_fit_loses_nothing(page, patients, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    table = patients("time", "status").rename(columns={"hospital": "place", "time": "weeks"})
    table = pd.concat([table, *[table[40:]] * 300])  # so that the fit lasts until it is cancelled
    table.assign(seen="03/04/2025").to_csv(tmp_path / "all.csv", index=False)
    page.get_by_role("link", name="Files").first.click()
    page.locator("#files").set_input_files(tmp_path / "huge.csv")
    assert "limit of 1 GB" in page.get_by_role("alert").inner_text()
    page.locator("#files").set_input_files(tmp_path / "all.csv")
    page.get_by_role("button", name="Add the files").click()
    page.get_by_role("radio", name="all.csv").wait_for()
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Day first").click()
    page.get_by_role("button", name="Next").click()
    arrive(page, "Your question")

    page.get_by_role("radio", name="Time until an event").check()
    page.get_by_label("Follow-up time").select_option("weeks")
    page.get_by_label("Site column").select_option("place")
    playwright.expect(page.get_by_label("My site")).to_have_value("Ours", timeout=60_000)
    page.get_by_role("button", name="Fit the model").click()
    arrive(page, "One thing to settle")
    page.go_back()
    assert page.get_by_label("Follow-up time").input_value() == "weeks"
    page.go_forward()
    page.get_by_label("Value that means no event").select_option("in care")
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="Cancel").click()
    arrive(page, "Cancelled")
    page.get_by_role("link", name="Back to the question").click()
    assert page.get_by_label("Value that means no event").input_value() == "in care"
