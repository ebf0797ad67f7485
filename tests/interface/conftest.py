"""The record of what has been released. Anything may be added to it, and nothing may change.

At a release, `pytest tests/interface --record-interface` writes released.json anew. It needs the
[deep] extra. format_1.json is never written again.
"""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lautum.cli import app

RECORD = Path(__file__).with_name("released.json")


def as_lines(record):
    """JSON with a line for each entry, so that a change is easy to read."""
    sections = []
    for section, entries in sorted(record.items()):
        lines = (f"    {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        sections.append(f"  {json.dumps(section)}: {{\n" + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def lost(was, now):
    return [f"lost {name}" for name in was if name not in now]


@pytest.fixture
def broken(request):
    """A function that lists where `found` breaks a section of the record, by `compare`."""

    def faults(section, found, compare=lost):
        record = json.loads(RECORD.read_text(encoding="utf-8"))
        if request.config.getoption("--record-interface"):
            record[section] = found
            RECORD.write_text(as_lines(record), encoding="utf-8")
        return [
            f"{key}: {fault}"
            for key, was in record[section].items()
            for fault in (compare(was, found[key]) if key in found else ["is gone"])
        ]

    return faults


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A function that runs the command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAUTUM_CACHE", str(tmp_path / "cache"))

    def printed(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return printed
