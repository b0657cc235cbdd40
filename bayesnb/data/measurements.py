"""The feature that holds a dense vector a row."""

from dataclasses import dataclass
from typing import ClassVar

from bayesnb.data import cells
from bayesnb.data.features import Feature, Unseen
from bayesnb.data.table import Table
from bayesnb.shapes import Points


@dataclass(frozen=True)
class Measurements(Feature):
    """Several columns as one vector of measurements. Its levels name the column that each coordinate comes from."""

    store = "dense"
    fills_gaps: ClassVar[bool] = False  # Whether fitting takes a missing cell as 0, rather than leaving its row out.

    def encode(self, table: Table, unseen: Unseen) -> Points:
        """The measurements, with NaN for a missing cell."""
        return cells.numbers(table, self.sources)
