"""Print the path of the newest Python on this machine, or of the lowest that Lautum supports.

Usage: find_python.py newest|lowest
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

# Prints nothing for a preview or a free-threaded build, for which the libraries may lack wheels.
_DESCRIBE = """
import sys
if sys.version_info.releaselevel == "final" and "t" not in getattr(sys, "abiflags", ""):
    print(*sys.version_info[:3], sys.executable)
"""


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else ""


def installed() -> dict[tuple[int, ...], str]:
    """Each working Python on the PATH or under pyenv, by its version."""
    folders = [Path(folder) for folder in os.get_exec_path()]
    if shutil.which("pyenv"):
        folders += Path(_output("pyenv", "root")).glob("versions/*/bin")
    named = [path for folder in folders for path in folder.glob("python3.*")]
    found = {}
    for path in [sys.executable, *(p for p in named if re.fullmatch(r"python3\.\d\d", p.name))]:
        if shutil.which(path) and (description := _output(path, "-c", _DESCRIBE)):
            *version, executable = description.split(maxsplit=3)
            found[tuple(map(int, version))] = executable
    return found


def main() -> None:
    if sys.argv[1:] not in (["newest"], ["lowest"]):
        sys.exit(__doc__)
    pythons = installed()
    if sys.argv[1] == "lowest":
        project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
        lowest = project["project"]["requires-python"].removeprefix(">=")
        pythons = {v: path for v, path in pythons.items() if f"{v[0]}.{v[1]}" == lowest}
        if not pythons:
            sys.exit(f"Found no Python {lowest}. Install it, or give make LOWEST_PYTHON=<path>.")
    print(pythons[max(pythons)])


if __name__ == "__main__":
    main()
