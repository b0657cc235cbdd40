"""Draws for families whose cells take few distinct values: each distinct cell is drawn once, and rows add them up."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from bayesnb.engine.cellwise import Cells, locate
from bayesnb.engine.kernels import elementwise
from bayesnb.families.base import Drawn, Family
from bayesnb.families.measurement import Measurement
from bayesnb.families.noise import Entries, Noise


def draw_by_cell(
    family: Family, cells: Cells, weights: np.ndarray, noise: Noise, both: Callable[..., np.ndarray]
) -> Drawn:
    """`Family.draw`, from `both(place, value, rng)`: one cell's draws as the posterior is, and as updated with it."""
    located = locate(family.block.layout.address, cells, np)
    rows, factors = np.nonzero(located.present & (weights > 0))
    places = np.broadcast_to(located.own, cells.values.shape)[rows, factors]
    entries = Entries(rows, places, located.values[rows, factors], weights[factors])
    shape = (len(cells.values), 2, len(family.statistics.count), noise.draws)
    return Drawn.by_row(noise.sum_by_row(entries, shape, both))


class DrawnByCell(Measurement):
    """A measurement whose intervals need only draws of one value's log likelihood."""

    @abstractmethod
    def draw_log_likelihood(self, belief: Any, value: float, draws: int, rng: np.random.Generator) -> np.ndarray:
        """The log likelihood of a value under draws from each entry of a belief, along a new last axis."""

    def draw(self, cells: Cells, weights: np.ndarray, noise: Noise) -> Drawn:
        def both(place: int, value: float, rng: np.random.Generator) -> np.ndarray:
            belief = jax.tree.map(lambda table: table[:, place], self.posterior)
            updated = elementwise(_with_one_more, belief, value, family=type(self))
            drawn = [self.draw_log_likelihood(own, value, noise.draws, rng) for own in (belief, updated)]
            return np.where(belief.live[:, None] > 0, drawn, 0)

        return draw_by_cell(self, cells, weights, noise, both)


def _with_one_more(belief: Any, value: Array, *, family: type[Measurement]) -> Any:
    return family.update(belief, family.of_one(value, 1.0))
