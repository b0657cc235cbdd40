"""The `bayesnb` command. Exit status: 0 done, 1 a failed check, 2 bad input."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from bayesnb.cli.app import app
from bayesnb.cli.terminal import tell


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit. Without `arguments`, it is the process's own, and sets the process up."""
    if arguments is None:
        arguments = sys.argv[1:]
        _set_up_process()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *where, **more: tell(f"Warning: {message}", "yellow")
        app(list(arguments), prog_name="bayesnb", obj=arguments)


def _set_up_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # So that drafts are removed.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if os.access(cache, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache / "bayesnb"))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
