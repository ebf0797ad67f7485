"""Every released name and parameter.

A class that is not exported is known by the way to it, as `finite_learner()` or
`Assessment.metrics[]`, so that it may be moved and renamed.
"""

import dis
import inspect
import typing
from functools import cached_property
from importlib import import_module
from inspect import Parameter

import pytest

MODULES = ["lautum", "lautum.gibbs", "lautum.theory", "lautum.report", "lautum.deep"]
_OF_A_SUMMARY = ("columns", "named", "has_exposure", "content", "baseline", "sketch")
_OF_A_SUMMARY += ("leaks", "zones")
INTERNAL = {"LearnedSources.parts", "Assessment.substitutes", "Evaluation.substitutes"}
INTERNAL |= {f"SourceSummary.{name}" for name in _OF_A_SUMMARY}
# Users receive these. Their constructors take internal parts.
ONLY_RETURNED = {
    "Assessment",
    "Criteria",
    "Evaluation",
    "LearnedSources",
    "NetworkPosterior",
    "Posterior",
    "RandomFeatureModel",
    "SampledPosterior",
    "SiteFits",
    "SourceSummary",
}


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).partition(".")[0] == "lautum"


def is_exported(kind):
    return any(kind.__name__ in import_module(module).__all__ for module in MODULES)


def parameters(function):
    """As they would be written, with "/" and "*", and without annotations."""
    written = []
    for one in inspect.signature(function).parameters.values():
        if one.name == "self":
            continue
        if one.kind is Parameter.KEYWORD_ONLY and not any(w.startswith("*") for w in written):
            written.append("*")
        if one.kind is Parameter.POSITIONAL_ONLY:
            written = written[:-1]
        written.append(str(one.replace(annotation=Parameter.empty)))
        if one.kind is Parameter.POSITIONAL_ONLY:
            written.append("/")
    return written


def split(written):
    """The parameters that can be given by position, and those that can be given by name."""
    star = next((at for at, one in enumerate(written) if one.startswith("*")), len(written))
    slash = written.index("/") + 1 if "/" in written else 0
    by_position = [one for one in written[:star] if one != "/"]
    return by_position, [one for one in written[slash:] if one != "*"]


def broken_calls(was, now):
    old_places, old_names = split(was)
    places, names = split(now)

    def without_new_default(one):
        return name if (name := one.partition("=")[0]) in was else one

    places, names = (list(map(without_new_default, each)) for each in (places, names))
    faults = [f"lost or changed {one}" for one in old_names if one not in names]
    if places[: len(old_places)] != old_places:
        faults.append(f"took {old_places} by position, and now takes {places}")
    needed = [one for one in now if one.isidentifier() and one not in was]
    return faults + [f"now needs {one}" for one in needed]


def members(kind):
    """Each public name, with what defines it: a function, a property, an annotation or None."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__ == "builtins":
            continue
        if is_ours(base) and inspect.isfunction(init := vars(base).get("__init__")):
            steps = dis.get_instructions(init)
            found |= {step.argval: None for step in steps if step.opname == "STORE_ATTR"}
        found |= vars(base) if is_ours(base) else dict.fromkeys(vars(base))
        found |= annotations(base) if is_ours(base) else {}
    return {name: found[name] for name in sorted(found) if not name.startswith("_")}


def annotations(thing):
    try:
        return inspect.get_annotations(thing, eval_str=True)
    except NameError:  # a type that is imported only for the type checker
        return inspect.get_annotations(thing)


class Survey:
    """The names and calls that a module offers, and those of all that it returns."""

    def __init__(self, module):
        self.names = {"__all__": sorted(module.__all__)}
        self.calls = {}
        for name in self.names["__all__"]:
            thing = getattr(module, name)
            if inspect.isclass(thing):
                if name not in ONLY_RETURNED and not issubclass(thing, Warning):
                    self.calls[name] = parameters(thing)
                self.add_class(name, thing, ())
            elif callable(thing):
                self.add_function(name, thing, ())

    def add_function(self, way, function, within):
        self.calls[way] = parameters(function)
        self.add_result(f"{way}()", annotations(function).get("return"), within)

    def add_result(self, way, hint, within):
        for part in typing.get_args(hint):
            is_container = typing.get_origin(hint) in (dict, list, tuple)
            self.add_result(way.removesuffix("[]") + "[]" if is_container else way, part, within)
        if inspect.isclass(hint) and is_ours(hint) and not (hint in within or is_exported(hint)):
            self.add_class(way, hint, within)

    def add_class(self, way, kind, within):
        public = {k: v for k, v in members(kind).items() if f"{way}.{k}" not in INTERNAL}
        self.names[way] = list(public)
        within = (*within, kind)
        for name, member in public.items():
            if isinstance(member, property | cached_property):
                getter = member.fget if isinstance(member, property) else member.func
                self.add_result(f"{way}.{name}", annotations(getter).get("return"), within)
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                self.add_function(f"{way}.{name}", getattr(kind, name), within)
            else:
                self.add_result(f"{way}.{name}", member, within)


@pytest.mark.parametrize("module", MODULES)
def test_names_and_parameters_stay(module, broken):
    if module == "lautum.deep":
        pytest.importorskip("torch")
        pytest.importorskip("transformers")
    survey = Survey(import_module(module))
    assert broken(f"{module}: names", survey.names) == []
    assert broken(f"{module}: parameters", survey.calls, broken_calls) == []


def test_the_warning_is_a_user_warning():
    assert issubclass(import_module("lautum").LautumWarning, UserWarning)


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda a, b=1, *, c, d=2: 0, False),
        (lambda a, b=1, e=0, *, d=2, f=None, c: 0, False),
        (lambda a, b=1, d=2, *, c: 0, False),
        (lambda a, b=1, *, c: 0, True),
        (lambda z, b=1, *, c, d=2: 0, True),
        (lambda a, e=0, b=1, *, c, d=2: 0, True),
        (lambda a, b=1.0, *, c, d=2: 0, True),
        (lambda a, b=1, *, c, d=3: 0, True),
        (lambda a, *, b=1, c, d=2: 0, True),
        (lambda a, /, b=1, *, c, d=2: 0, True),
        (lambda a, b=1, *, c, d=2, e: 0, True),
    ],
)
def test_only_additions_to_a_signature_pass(later, breaks):
    was = parameters(lambda a, b=1, *, c, d=2: 0)
    assert bool(broken_calls(was, parameters(later))) == breaks
