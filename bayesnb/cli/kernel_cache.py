"""The folder in which JAX keeps the command's compiled kernels between runs."""

import os
import re
from contextlib import suppress
from pathlib import Path

BROKEN_ENTRY = r"Error reading persistent compilation cache entry for '(\w+)'"


def set_up() -> None:
    """Name the folder, before JAX is imported. It holds code that will be run, so it is its owner's alone."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "bayesnb"  # noqa: PTH111
    with suppress(OSError):
        if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
            cache.mkdir(mode=0o700, exist_ok=True)
            cache.chmod(0o700)
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def heal(warning: str) -> bool:
    """If JAX warns that it can't read a kernel, delete that kernel's entries: it writes only those that are absent."""
    broken, folder = re.match(BROKEN_ENTRY, warning), os.environ.get("JAX_COMPILATION_CACHE_DIR")
    if not (broken and folder):
        return False
    try:
        for entry in Path(folder).glob(f"{broken[1]}-*-cache"):
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return True
