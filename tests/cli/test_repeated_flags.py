import pytest
from typer.testing import CliRunner

from lautum.cli import app


def run(line):
    return CliRunner().invoke(app, line.split())


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("fit absent.csv", "--label"),
        ("fit absent.csv --label y", "--domain"),
        ("fit absent.csv --label y --domain site", "--target-domain"),
        ("summarize absent.csv --output s", "--label"),
        ("rank absent.csv --model m", "--label"),
    ],
)
def test_two_values_for_what_to_fit_are_refused(command, flag):
    result = run(f"{command} {flag} a {flag}=b")
    assert result.exit_code == 2
    assert f"Error: {flag} takes one value, but was given 'a'" in result.output


def test_another_flag_warns_and_its_last_value_wins():
    output = run("fit absent.csv --label y --level 0.8 --level 7").output
    assert "Warning: --level takes one value" in output
    assert "7" in output.partition("Error:")[2]


def test_the_same_value_twice_and_repeatable_flags_pass():
    line = "fit absent.csv --label y --label Y --drop a --drop b --json --json --missing --label"
    assert run(line).output.startswith("Error: There is no file")
