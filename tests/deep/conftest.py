"""Every test here needs the [deep] extra."""

import pytest


class NeedsTheExtra(pytest.Module):
    """A file that is skipped before its own imports can fail."""

    def collect(self):
        for name in ("torch", "transformers"):
            pytest.importorskip(name, reason=f"needs {name}: see `make torch`")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return NeedsTheExtra.from_parent(parent, path=module_path)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LAUTUM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
