import csv
import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bayesnb.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    @property
    def rows(self):
        return list(csv.reader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def birds(tmp_path):
    """A table sorted by class, with gaps, saved as birds.csv."""
    rng, kind = np.random.default_rng(0), np.repeat([0, 1, 2], [60, 40, 20])
    table = pd.DataFrame(
        {
            "mass": np.where(rng.random(120) < 0.1, np.nan, rng.normal(kind, 1).round(2)),
            "site": np.array(["east", "north", "south", "west"])[kind + rng.integers(2, size=120)],
            "species": np.array(["auk", "gull", "tern"])[kind],
        }
    )
    table.to_csv(tmp_path / "birds.csv", index=False)
    return table
