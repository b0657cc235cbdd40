"""What a calibrated model has learned on top of its statistics."""

from dataclasses import dataclass

import numpy as np

from bayesnb.families.block import Block
from bayesnb.shapes import Weights


@dataclass(frozen=True)
class Calibration:
    """The weight of each factor, by the name of its view and the key of its feature."""

    weights: dict[tuple[str, str], float]

    def of(self, block: Block) -> Weights:
        """The weights of a block's factors."""
        return np.array([self.weights[block.view, feature.key] for feature in block.features])
