"""The arrays and values that pass between the layers, by name and shape.

A `copies` axis is there only while the training rows are resampled.
"""

from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

Label: TypeAlias = str | int | float
Classes: TypeAlias = tuple[Label, ...]

Floats: TypeAlias = Float[np.ndarray, "..."]
Mask: TypeAlias = Bool[np.ndarray, "..."]
Places: TypeAlias = Int[np.ndarray, "..."]  # Positions along some axis.

Labels: TypeAlias = Int[np.ndarray, " rows"]  # Each row's position among the classes.
Frequencies: TypeAlias = Float[np.ndarray, "rows ..."]  # How many times each row counts.
Points: TypeAlias = Float[np.ndarray, "rows columns"]  # Vectors of measurements, with NaN for a missing cell.
CellTable: TypeAlias = Float[np.ndarray, "*copies classes cells"]
CellMask: TypeAlias = Bool[np.ndarray, " cells"]
Names: TypeAlias = Shaped[np.ndarray, "3 cells"]  # A column, a level or None, and a parent's level in words or None.
Terms: TypeAlias = Float[np.ndarray, "*copies classes rows factors"]  # log P(cell | class)
Joint: TypeAlias = Float[np.ndarray, "rows *copies classes"]
Weights: TypeAlias = Float[np.ndarray, " factors"]  # The power of each factor.
DrawnWeights: TypeAlias = Float[np.ndarray, "factors *copies 1 #draws"]
Draws: TypeAlias = Float[np.ndarray, "*copies classes rows draws"]
