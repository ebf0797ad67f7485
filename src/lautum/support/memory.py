"""How much memory this process may use."""

from pathlib import Path

import psutil

# A container's limit, under versions 2 and 1 of Linux's control groups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_STEP = 2**28


def usable_memory() -> int:
    """Return half of the machine's or its container's bytes, in whole steps of 256 MiB.

    What is free at the moment is not asked, so that one machine always gives the same answer.
    """
    written = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()]
    limits = [int(text) for text in written if text.isdecimal()]  # "max" is no limit
    total = min([psutil.virtual_memory().total, *limits])
    return int(max(total // 2 // _STEP, 1) * _STEP)
