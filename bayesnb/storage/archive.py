"""Writing and reading the archive."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesnb import limits
from bayesnb.atomic import replacing
from bayesnb.errors import InvalidValueError, LimitError, show_all, warn
from bayesnb.families import family_of
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.structure import Factor, Structure
from bayesnb.posterior.tally import Tally
from bayesnb.storage import codec
from bayesnb.storage.validation import require, validate

VERSION = 1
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
    tally, tokenizers = saved.posterior.tally, list[Callable[..., Any]]()
    parts = {"params": saved.params, "priors": saved.posterior.priors, "schema": tally.schema, "classes": tally.classes}
    encoded = {name: codec.encode(part, tokenizers) for name, part in parts.items()}
    columns = [(feature.name, getattr(feature.column, "tokenizer", None)) for feature in tally.schema.features]
    description = {"format": "bayesnb", "version": VERSION, "estimator": saved.estimator, **encoded} | {
        "closed": tally.closed,
        "views": tally.structure.views,
        "averaged": tally.structure.averaged,
        "tables": _table_shapes(tally),
        "tokenizers": [[name for name, own in columns if own == tokenizer] for tokenizer in tokenizers],
    }
    text = json.dumps(description, allow_nan=False, separators=(",", ":")).encode()
    limits.refuse_above(
        limits.MODEL_DESCRIPTION_BYTES, len(text), "The size of the levels and words in bytes", "Keep fewer."
    )
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_DESCRIPTION, "w") as member:
            member.write(text)
        with archive.open(_NUMBERS, "w", force_zip64=True) as member:
            for table in (tally.class_counts, *(own for key in tally.plan.blocks for own in tally.statistics[key])):
                member.write(table.astype("<f8", copy=False).tobytes())
    if tokenizers:
        warn("A model file holds no code, so it lacks your tokenizer. Open it with bayesnb.load(path, tokenizer=...).")


def read(path: str | os.PathLike[str], tokenizer: Any = None) -> Saved:
    """Read a model, and check it before anything uses it."""
    with Path(path).open("rb") as file, reading(path), zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if (
            unpacked > limits.MODEL_FILE_BYTES
            or archive.getinfo(_DESCRIPTION).file_size > limits.MODEL_DESCRIPTION_BYTES
        ):
            raise LimitError(f"{path} would unpack to {unpacked:,} bytes, which is past the limit for a model file.")
        description = json.loads(_unpacked(archive, _DESCRIPTION))
        require(description["format"] == "bayesnb" and type(description["version"]) is int, "it is of another format")
        if description["version"] > VERSION:
            raise UnusableFileError(
                f"{path} was saved by a newer bayesnb, in format version {description['version']}; this one reads "
                f"up to version {VERSION}. Upgrade bayesnb."
            )
        require(description["version"] >= 1, "its format version is unknown")
        tokenizers = [_tokenizer_for(columns, tokenizer) for columns in description["tokenizers"]]
        params, priors, schema, classes = (
            codec.decode(description[name], tokenizers) for name in ("params", "priors", "schema", "classes")
        )
        views = tuple(tuple(Factor(*factor) for factor in view) for view in description["views"])
        blank = Tally(
            schema, Structure(views, description["averaged"]), classes, description["closed"], np.empty(0), {}
        )
        validate(blank, priors)
        require(description["tables"] == _table_shapes(blank), "its tables don't match its columns")
        return Saved(
            description["estimator"], params, Posterior(_filled(blank, archive), priors).checked(complete=False)
        )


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


def _table_shapes(tally: Tally) -> list[list[Any]]:
    """The block, the field and the width of each table, in the file's order."""
    return [
        [key, name, 1 if name in family_of(block).by_class_fields else block.layout.size]
        for key, block in tally.plan.blocks.items()
        for name in family_of(block).Statistics._fields
    ]


def _filled(blank: Tally, archive: zipfile.ZipFile) -> Tally:
    classes, shapes = len(blank.classes), _table_shapes(blank)
    ends = classes * np.cumsum([1, *(width for *_, width in shapes)])
    require(archive.getinfo(_NUMBERS).file_size == 8 * ends[-1], "its statistics are of the wrong length")
    numbers = np.frombuffer(_unpacked(archive, _NUMBERS), dtype="<f8", count=ends[-1])
    require(np.isfinite(numbers).all(), "a statistic is not finite")
    class_counts, *tables = np.split(numbers, ends[:-1])
    fields: dict[str, list[np.ndarray]] = {key: [] for key in blank.plan.blocks}
    for (key, name, width), table in zip([["", "count", 1], *shapes], [class_counts, *tables], strict=True):
        require(name == "mean" or not (table < 0).any(), "a count is negative")
        fields.get(key, []).append(table.reshape(classes, width))
    statistics = {key: family_of(block).Statistics(*fields[key]) for key, block in blank.plan.blocks.items()}
    return replace(blank, class_counts=class_counts, statistics=statistics)


def _tokenizer_for(columns: list[str], given: Any) -> Callable[..., Any]:
    found = next((given[name] for name in columns if name in given), None) if isinstance(given, Mapping) else given
    if not callable(found):
        raise UnusableFileError(
            f"The model reads {show_all(columns)} with a tokenizer of your own, which a file can't hold. Pass the same "
            "one again: bayesnb.load(path, tokenizer=function), or tokenizer={column: function}."
        )
    return found
