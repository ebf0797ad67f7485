"""No module imports itself through others. `make lint` runs this file too.

Import-linter's contract of acyclic siblings compares whole subpackages, and not modules.
"""

from graphlib import TopologicalSorter

import pytest

from lautum.storage.files import KINDS

grimp = pytest.importorskip("grimp")  # it comes with import-linter


def test_there_is_no_import_circle():
    """Imports inside functions count, and so do those for the type checker."""
    graph = grimp.build_graph("lautum", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    imports["lautum.storage.files"] |= set(KINDS.values())  # which it imports by name
    TopologicalSorter(imports).prepare()  # raises CycleError, which lists the circle
