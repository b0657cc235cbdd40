"""Any file gives its table or a clear refusal."""

import csv
import gzip
import io
import os
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from bayesnb.errors import BayesNBError
from bayesnb.files import delimited

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
PIECES = [
    *',,;;\t|""\n\n\r \0.-%$(e)y',
    "NA",
    "1,234",
    "1e999",
    "9" * 400,
    "٣",
    "²",
    "Total",
    "\ufeff",
    "é",
    "True",
    "07",
]
BIRDS = pd.DataFrame({"site": ["north", "south", None] * 4, "mass": np.arange(12) * 1.25, "y": ["a", "b"] * 6})


def read_or_refuse(read, content):
    with suppress(BayesNBError):
        table = read(content)
        frame = table.sample(1)
        assert len(frame) == table.rows
        assert frame[table.target].notna().all()
        assert not np.isinf(frame.select_dtypes("float64")).any(axis=None)


@pytest.mark.parametrize("form", ["csv", "gzip", "xlsx", "parquet"])
def test_damaged_bytes(read, form):
    whole = io.BytesIO()
    {"xlsx": BIRDS.to_excel, "parquet": BIRDS.to_parquet}.get(form, BIRDS.to_csv)(whole, index=False)
    original = gzip.compress(whole.getvalue(), mtime=0) if form == "gzip" else whole.getvalue()
    assert read(original).rows == len(BIRDS)
    for seed in range(ROUNDS):
        rng, content = random.Random(seed), bytearray(original)
        for _ in range(rng.randint(1, 3)):
            start, size = rng.randrange(len(content)), rng.choice([1, 1, 1, 4])
            content[start : start + size] = rng.randbytes(rng.choice([size, size, size, 0]))
        read_or_refuse(read, bytes(content))


def test_mistyped_text(read):
    for seed in range(3 * ROUNDS):
        rng = random.Random(seed)
        text = BIRDS[: rng.choice([0, 1, 3, 12])].to_csv(index=False, sep=rng.choice(",;\t"))
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(text) + 1)
            text = text[:start] + rng.choice(PIECES) + text[start + rng.choice([0, 0, 1, 5]) :]
        read_or_refuse(read, text)


def test_whatever_the_csv_module_writes_is_read_back(cells, monkeypatch):
    for seed in range(ROUNDS):
        rng, out = random.Random(seed), io.StringIO()
        monkeypatch.setattr(delimited, "BATCH_CHARACTERS", rng.choice([1, 30, 10_000]))
        notes = [
            "<" + "".join(rng.choices(',;\t|"\n é瓜x', k=rng.randrange(6))) + ">" for _ in range(rng.randint(1, 8))
        ]
        notes = [rng.choice(["", '"', ","]) + note + rng.choice(["", '"']) for note in notes]
        masses = [rng.gauss(0, 1000) for _ in notes]
        style = {"delimiter": rng.choice(",;\t"), "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
        csv.writer(out, **style).writerows([["y", "mass", "note"], *zip("ab" * 4, masses, notes, strict=False)])
        found = cells(out.getvalue(), text=["note"])
        assert (found["note"], found["mass"]) == (notes, masses), seed
