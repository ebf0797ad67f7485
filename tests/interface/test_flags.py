"""Every released command, argument and flag."""

from enum import Enum
from pathlib import Path

import pytest
from typer.main import get_command

from lautum.cli import app


def plain(value):
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, Path) else value


def choices(parameter):
    """Typer has kept them in two places: Click's type, and later a descriptor of its own."""
    kind = getattr(parameter, "type_descriptor", None) or parameter.type
    return [plain(one) for one in getattr(kind, "choices", None) or ()]


def described(parameter):
    facts = {
        "required": parameter.required,
        "repeats": parameter.multiple or parameter.nargs == -1,
        "switch": getattr(parameter, "is_flag", False),
        "choices": choices(parameter),
    }
    facts = {name: fact for name, fact in facts.items() if fact}
    if not parameter.required and parameter.default is not None:
        facts["default"] = plain(parameter.default)
    return facts


def inputs_of(name, command):
    """Arguments are known by their place, which is all that a user types of them."""
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    found = {f"{name} <{at}>": described(one) for at, one in enumerate(arguments, 1)}
    for one in command.params:
        if one not in arguments:
            found |= {f"{name} {flag}": described(one) for flag in one.opts + one.secondary_opts}
    # What a command cannot do without. A new flag must not join this.
    return {name: {"needs": sorted(key for key in found if "required" in found[key])}} | found


def broken_uses(was, now):
    same = ("default", "repeats", "switch")
    faults = [
        f"{fact} was {was.get(fact)}, and is {now.get(fact)}"
        for fact in same
        if was.get(fact) != now.get(fact)
    ]
    faults += [f"needs {one}" for one in now.get("needs", ()) if one not in was["needs"]]
    if "required" in now and "required" not in was:
        faults.append("is required")
    if "choices" in now and "choices" not in was:
        faults.append(f"takes only {now['choices']}")
    lost = [one for one in was.get("choices", ()) if one not in now.get("choices", ())]
    return faults + [f"lost the choice {one}" for one in lost]


def test_commands_arguments_and_flags_stay(broken):
    root = get_command(app)
    found = inputs_of("lautum", root)
    for name, command in root.commands.items():
        found |= inputs_of(name, command)
    assert broken("command: arguments and flags", found, broken_uses) == []


@pytest.mark.parametrize(
    ("change", "breaks"),
    [
        ({"choices": ["a", "c", "b"]}, False),
        ({"choices": ["a"]}, True),
        ({"default": "b"}, True),
        ({"repeats": False}, True),
        ({"required": True}, True),
    ],
)
def test_only_additions_to_a_flag_pass(change, breaks):
    was = {"choices": ["a", "b"], "default": "a", "repeats": True}
    assert bool(broken_uses(was, was | change)) == breaks
