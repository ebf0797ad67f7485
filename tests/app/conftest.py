"""A visitor who fills in the page's forms by their labels, through Flask's test client."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner
from werkzeug.datastructures import MultiDict

from lautum.app.web import create_app
from lautum.app.workers import Workers
from lautum.app.workspace import Workspace
from lautum.cli import app as command
from lautum.cli.page import DEMO

HOME = "http://127.0.0.1:8000"


def words(tag):
    return " ".join(tag.get_text(" ").split())


class Visitor:
    def __init__(self, workspace):
        self.workspace = workspace
        app = create_app(workspace, 8000, "secret")
        app.testing = True
        self.client = app.test_client()
        self.go("/?token=secret")

    def go(self, address, form=None, *, wait=True):
        """Ask for a page, and check what must hold of every page."""
        method = "GET" if form is None else "POST"
        answer = self.client.open(address, HOME, method=method, data=form, follow_redirects=True)
        self.address = answer.request.full_path
        self.page = BeautifulSoup(answer.text, "html.parser")
        if wait and self.page.select("[data-progress]"):
            for job in list(self.workspace.jobs.values()):
                job.finished.wait()
            return self.go(self.address)
        self.title = words(self.page.h1)
        self.text = words(self.page.main)
        self.files = []
        assert not re.search(r"--[a-z]", self.text.replace(self.command, ""))
        ids = [tag["id"] for tag in self.page.select("[id]")]
        assert len(ids) == len(set(ids))
        labelled = {label["for"] for label in self.page.select("label[for]")}
        for control in self.page.select("select, input:not([type=hidden]), progress"):
            assert control.get("id") in labelled or control.find_parent("label")
        return self

    @property
    def command(self):
        return "".join(map(words, self.page.select("#command")))

    def control(self, label):
        labels = self.page.select("label")
        found = [one for one in labels if words(one) == label]
        found = found or [one for one in labels if words(one).startswith(label)]
        assert found, f"No {label!r} in: {self.text}"
        return found[0].input or self.page.find(id=found[0]["for"])

    def value(self, label):
        return self._value(self.control(label))

    def fill(self, values):
        """Set controls by label: a box to True or False, and any other to its value."""
        for label, value in values.items():
            control = self.control(label)
            if control.name == "select":
                options = control.select("option")
                chosen = next(one for one in options if value in (one["value"], words(one)))
                for option in options:
                    del option["selected"]
                chosen["selected"] = ""
            elif control["type"] == "file":
                self.files = [(Path(name).open("rb"), Path(name).name) for name in value]  # noqa: SIM115
            elif control["type"] == "text":
                control["value"] = value
            else:
                if control["type"] == "radio":
                    for other in self.page.find_all("input", {"name": control["name"]}):
                        del other["checked"]
                del control["checked"]
                control.attrs |= {"checked": ""} if value else {}
        return self

    def choose(self, values):
        """Set each control and send its form to be kept, as the page's script does."""
        for label, value in values.items():
            form = self.fill({label: value}).control(label).find_parent("form")
            self.client.post(self.address, HOME, data=self._fields(form, [("keep", "yes")]))
            self.go(self.address)
        return self

    def press(self, name, *, wait=True):
        tag = self._named(name)
        if tag.name == "a":
            return self.go(tag["href"])
        form = self.page.find(id=tag["form"]) if tag.get("form") else tag.find_parent("form")
        own = [(tag["name"], tag["value"])] if tag.get("name") else []
        fields = self._fields(form, [*own, *(("files", file) for file in self.files)])
        return self.go(tag.get("formaction") or form.get("action", self.address), fields, wait=wait)

    def download(self, name):
        with self.client.get(self._named(name)["href"], HOME) as answer:
            assert "attachment" in answer.headers["Content-Disposition"]
            return answer.data

    def add(self, *files):
        self.go("/?token=secret")
        label = words(self.page.select_one("label[for=files]"))
        return self.fill({label: files}).press("Add the files")

    def fit(self, choices=None):
        """Go to the question, make those choices, and fit a linear model."""
        self.press("Question").choose({**(choices or {}), "Kind of model": "linear"})
        return self.press("Fit the model")

    def run_command(self):
        """Run the command that the page shows, in the folder that has the user's files."""
        program, *arguments = shlex.split(self.page.select_one("#command").text)
        result = CliRunner().invoke(command, arguments, catch_exceptions=False)
        assert (program, result.exit_code) == ("lautum", 0), result.output

    def _named(self, name):
        tags = self.page.select("main button, main a") + self.page.select("header a, footer a")
        named = [(tag.get("aria-label") or re.sub(r"^\d ", "", words(tag)), tag) for tag in tags]
        found = [tag for text, tag in named if text == name]
        found = found or [tag for text, tag in named if text.startswith(name)]
        assert found, f"No {name!r} in: {self.text}"
        return found[0]

    def _fields(self, form, more):
        controls = form.select(
            "select, input[type=text], input[type=hidden], input[checked]",
        )
        return MultiDict([*((one["name"], self._value(one)) for one in controls), *more])

    @staticmethod
    def _value(control):
        if control.name == "select":
            return (control.select_one("option[selected]") or control.option)["value"]
        return control["value"]


@pytest.fixture(scope="session")
def workers():
    with closing(Workers()) as started:
        yield started


@pytest.fixture(scope="session")
def served():
    """A context that runs `lautum app`, perhaps as installed in a folder, and gives its address."""

    @contextmanager
    def serve(temporary, installed=None):
        environment = os.environ | {"TMPDIR": str(temporary)}
        program = ["-c", "from lautum.cli import main; main()"]
        if installed:
            environment["PYTHONPATH"] = str(installed)
            program = [installed / "bin" / "lautum"]
        with subprocess.Popen(
            [sys.executable, *program, "app", "--no-browser"],
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
        ) as server:
            try:
                yield server, server.stdout.readline().strip()
            finally:
                server.terminate()

    return serve


@pytest.fixture
def visitor(workers, tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    return Visitor(Workspace(tmp_path / "private", workers, DEMO))


@pytest.fixture
def patients():
    """Rows of two hospitals, the first 40 of 'Ours', with a label of every kind in `outcomes`."""
    rng = np.random.default_rng(0)
    rows = 160
    table = pd.DataFrame({"hospital": ["Ours"] * 40 + ["St Mary's"] * 120})
    table["age"] = rng.integers(30, 90, rows)
    table["sex"] = rng.choice(["F", "M"], rows)
    risk = (table["age"] - 60) / 15 + rng.normal(size=rows)
    years = rng.uniform(1, 4, rows).round(2)
    time = (rng.exponential(5 * np.exp(-risk / 2)) + 0.1).round(2)
    outcomes = {
        "pressure": (120 + 10 * risk).round(1),
        "died": np.where(risk > 0, "yes", "no"),
        "severity": pd.cut(risk, [-9, -0.6, 0.6, 9], labels=["mild", "moderate", "severe"]),
        "exposure": years,
        "visits": rng.poisson(years * np.exp(risk / 2)),
        "cost": rng.gamma(2, 500 * np.exp(risk / 2)).round(2),
        "entry": (time * rng.uniform(0, 0.5, rows)).round(3),
        "time": time,
        "event": rng.binomial(1, 0.7, rows),
        "status": rng.choice(["in care", "moved", "recovered"], rows),
    }
    return lambda *names: table.assign(**{name: outcomes[name] for name in names})
