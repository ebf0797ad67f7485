"""The check that the `[deep]` extra is installed."""

from importlib.util import find_spec

from lautum.support.errors import InputError

_PACKAGES = {"torch": "torch", "transformers": "transformers", "PIL": "pillow"}


class MissingExtraError(ImportError, InputError):
    """An ImportError to a program, and a mistake of the user's to the command."""


def require_extra() -> None:
    """Refuse, with how to install them, if packages of the `[deep]` extra are missing."""
    missing = [package for module, package in _PACKAGES.items() if find_spec(module) is None]
    if missing:
        raise MissingExtraError(
            f"Networks need Lautum's [deep] extra (not installed: {', '.join(missing)}). "
            'In your clone of Lautum, run: pip install ".[deep]"'
        )
