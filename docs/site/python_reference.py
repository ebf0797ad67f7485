"""The reference page of a module: its docstring, then each name in its `__all__`."""

import sys
from functools import cache
from pathlib import Path

import griffe


@cache
def package():
    source = Path(__file__).parents[2] / "src"
    return griffe.load("lautum", search_paths=[source], allow_inspection=False)


def module_page(name):
    module = package().modules_collection[name]
    parts = [f"# {name}", module.docstring.value]
    for exported in module.exports:
        member = module[exported]
        if member.is_module:
            parts.insert(2, f"See also [`{member.path}`]({member.path}.md).")
        elif member.is_attribute or member.has_docstring:
            parts.append(f"::: {name}.{exported}")
        else:
            sys.exit(f"{name}.{exported} is public, and has no docstring.")
    return "\n\n".join(parts) + "\n"
