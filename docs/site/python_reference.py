"""The reference page of a module: each name in its `__all__`, and the classes that they return."""

import sys
from functools import cache
from pathlib import Path

import griffe


@cache
def modules():
    """Return the package's modules as griffe reads them from the source, by dotted path."""
    source = Path(__file__).parents[2] / "src"
    return griffe.load("lautum", search_paths=[source], allow_inspection=False).modules_collection


def module_page(name):
    """Return the Markdown of a module's reference page."""
    module = modules()[name]
    names = {f"{name}.{export}": module[export] for export in module.exports}
    parts = [f"# {name}", module.docstring.value]
    parts += [f"See also [`{path}`]({path}.md)." for path, one in names.items() if one.is_module]
    names = {path: one for path, one in names.items() if not one.is_module}
    for path, one in names.items():
        if not (one.docstring or one.is_attribute):
            sys.exit(f"{path} is public, and has no docstring.")
        parts.append(entry(path, one, level=2))
    if results := unexported_results(names.values()):
        parts += ["## Results", "These are returned, and are not for importing."]
        parts += [entry(result.path, result, level=3) for result in results]
    return "\n\n".join(parts) + "\n"


def entry(path, one, level):
    """Return the mkdocstrings directive for one name, under a heading of this depth."""
    lines = [f"::: {path}", "    options:", f"      heading_level: {level}"]
    if one.is_class:
        # An annotation that names the plain record under a public class links to that class.
        records = [base.path for base in one.resolved_bases if base.name == one.name]
        lines = [*(f"[](){{#{record}}}\n" for record in records), *lines]
        lines.append(f"      members: {[member.name for member in shown_members(one)]}")
    return "\n".join(lines)


def shown_members(kind):
    """Return a class's public methods, and its attributes that have a docstring of their own."""
    return [
        member
        for name, member in kind.all_members.items()
        if not name.startswith("_") and (member.docstring or member.is_function)
    ]


def unexported_results(exported):
    """Return the classes that the exported functions and methods return, but no module exports."""
    functions = [one for one in exported if one.is_function]
    functions += [
        m for one in exported if one.is_class for m in shown_members(one) if m.is_function
    ]
    paths = {getattr(function.returns, "canonical_path", "") for function in functions}
    results = [modules()[path] for path in sorted(paths) if path.startswith("lautum.")]
    return [one for one in results if one.is_class and one.canonical_path not in all_exported()]


@cache
def all_exported():
    """Return the path at which each exported name is defined."""
    package = modules()["lautum"]
    public = [package, *(one for one in package.modules.values() if one.exports)]
    return {module[name].canonical_path for module in public for name in module.exports}
