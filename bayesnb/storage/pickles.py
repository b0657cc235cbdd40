"""An estimator's state for `pickle` and joblib."""

import io
import zipfile
from typing import Any

import numpy as np

from bayesnb import release_1
from bayesnb.storage import archive, codec, contents
from bayesnb.storage.migrations import migrated


def packed(attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes, with the fitted state as a model file's bytes. Any tokenizer goes beside them."""
    state, code, file = dict(attributes), list[object](), io.BytesIO()
    if "_state" in state:
        recipe, posterior = state.pop("_state")
        description, tables = contents.described(posterior, code)
        archive.pack(file, description | {"recipe": codec.encode(recipe, code)}, tables, zipfile.ZIP_STORED)
        state["_model_file"] = file.getvalue(), code
    return state


def unpacked(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes that `packed`, or release 1.0, was given."""
    attributes = dict(state)
    if "_model_file" in attributes:
        content, code = attributes.pop("_model_file")
        description, numbers = archive.unpack(io.BytesIO(content), "The pickled model")
    elif "_state" in attributes:
        (recipe, posterior), code = attributes["_state"], []
        objects, description, tables = release_1.as_format_1(posterior)
        description |= {name: codec.encode(part, code) for name, part in (objects | {"recipe": recipe}).items()}
        description, numbers = migrated(description), np.concatenate(tables, axis=None)
    else:
        return attributes
    return attributes | {
        "_state": (codec.decode(description["recipe"], code), contents.restored(description, numbers, code))
    }
