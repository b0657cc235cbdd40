"""The model file: a zip archive of a JSON description and raw numbers. Opening one runs no code."""

from bayesnb.storage.archive import Saved, read, reading, write

__all__ = ["Saved", "read", "reading", "write"]
