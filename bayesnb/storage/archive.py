"""Writing and reading the archive."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from bayesnb import limits
from bayesnb.atomic import replacing
from bayesnb.errors import InvalidTypeError, InvalidValueError, LimitError, show, show_all, warn
from bayesnb.posterior.model import Posterior
from bayesnb.shapes import Floats
from bayesnb.storage import codec, contents
from bayesnb.storage.codec import Json
from bayesnb.storage.migrations import VERSION, migrated
from bayesnb.storage.validation import require

_DESCRIPTION, _NUMBERS = "model.json", "statistics.f64"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


class Saved(NamedTuple):
    """What a file holds."""

    estimator: str
    params: dict[str, Any]
    posterior: Posterior


class UnusableFileError(InvalidValueError):
    """A model file can't be opened, for a reason that the message gives."""


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    """Write a model, replacing the file only once it is complete."""
    tokenizers: list[object] = []
    description, tables = contents.described(saved.posterior, tokenizers)
    description |= {"estimator": saved.estimator, "params": codec.encode(saved.params, tokenizers)}
    for stray in (value for value in tokenizers if not callable(value)):
        raise InvalidTypeError(
            f"A model file can't hold {show(stray)}. Use bayesnb's own declarations and plain values."
        )
    columns = [
        (feature.name, getattr(feature.column, "tokenizer", None)) for feature in saved.posterior.schema.features
    ]
    description["tokenizers"] = [[name for name, used in columns if used == tokenizer] for tokenizer in tokenizers]
    with replacing(path) as draft, draft.open("wb") as file:
        pack(file, description, tables, zipfile.ZIP_DEFLATED)
    if tokenizers:
        warn("A model file holds no code, so it lacks your tokenizer. Open it with bayesnb.load(path, tokenizer=...).")


def read(path: str | os.PathLike[str], tokenizer: Any = None) -> Saved:
    """Read a model, and check it before anything uses it."""
    with Path(path).open("rb") as file, reading(path):
        description, numbers = unpack(file, str(path))
        tokenizers = [_tokenizer_for(columns, tokenizer) for columns in description["tokenizers"]]
        params = codec.decode(description["params"], tokenizers)
        return Saved(description["estimator"], params, contents.restored(description, numbers, tokenizers))


def pack(file: IO[bytes], description: Json, tables: list[Floats], compression: int) -> None:
    """Write the archive's two members."""
    text = json.dumps(description, allow_nan=False, separators=(",", ":")).encode()
    limits.refuse_above(
        limits.MODEL_DESCRIPTION_BYTES, len(text), "The size of the levels and words in bytes", "Keep fewer."
    )
    with zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive:
        with archive.open(_DESCRIPTION, "w") as member:
            member.write(text)
        with archive.open(_NUMBERS, "w", force_zip64=True) as member:
            for table in tables:
                member.write(table.astype("<f8", copy=False).tobytes())


def unpack(file: IO[bytes], name: str) -> tuple[Json, Floats]:
    """The description, migrated to the newest version, and all the numbers."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if (
            unpacked > limits.MODEL_FILE_BYTES
            or archive.getinfo(_DESCRIPTION).file_size > limits.MODEL_DESCRIPTION_BYTES
        ):
            raise LimitError(f"{name} would unpack to {unpacked:,} bytes, which is past the limit for a model file.")
        description = json.loads(_unpacked(archive, _DESCRIPTION))
        require(description["format"] == "bayesnb" and type(description["version"]) is int, "it is of another format")
        if description["version"] > VERSION:
            raise UnusableFileError(
                f"{name} was saved by a newer bayesnb, in format version {description['version']}; this one reads "
                f"up to version {VERSION}. Upgrade bayesnb."
            )
        require(description["version"] >= 1, "its format version is unknown")
        return migrated(description), np.frombuffer(_unpacked(archive, _NUMBERS), dtype="<f8")


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a damaged or foreign file raises into one clear error."""
    try:
        yield
    except (UnusableFileError, LimitError):
        raise
    except _DAMAGE as error:
        raise UnusableFileError(
            f"{path} is damaged, or is no bayesnb model file ({str(error)[:200]}). Use a file that `save` or "
            "`bayesnb fit` wrote, or fit the model again."
        ) from None


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """A member's bytes, and never more than it claims to hold."""
    info = archive.getinfo(name)
    require(info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "it is compressed in another way")
    with archive.open(info) as member:
        return member.read(info.file_size)


def _tokenizer_for(columns: list[str], given: Any) -> Callable[..., Any]:
    found = next((given[name] for name in columns if name in given), None) if isinstance(given, Mapping) else given
    if not callable(found):
        raise UnusableFileError(
            f"The model reads {show_all(columns)} with a tokenizer of your own, which a file can't hold. Pass the same "
            "one again: bayesnb.load(path, tokenizer=function), or tokenizer={column: function}."
        )
    return found
