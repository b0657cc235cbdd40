"""What the families of one sparse vector a row share."""

from abc import abstractmethod

import numpy as np

from bayesnb.data.vectors import Vectors
from bayesnb.families.base import LeftOut
from bayesnb.families.dirichlet import DirichletFamily


class VectorFamily(DirichletFamily):
    """A family with one factor a block, whose levels are words or columns."""

    @abstractmethod
    def log_predictive(self, vectors: Vectors, plugin: bool) -> np.ndarray:
        """Each row's term, of shape (rows, classes)."""

    @abstractmethod
    def own_class_without_row(self, vectors: Vectors, plugin: bool, left_out: LeftOut) -> np.ndarray:
        """Each training row's term in its own class, had it not been learned."""

    @abstractmethod
    def word_terms(self, vectors: Vectors, plugin: bool) -> tuple[np.ndarray, np.ndarray]:
        """`log_predictive` in parts: each stored entry's term, and the rest of each row."""

    def score(
        self, cells: Vectors, weights: np.ndarray | None, plugin: bool, left_out: LeftOut | None = None
    ) -> np.ndarray:
        terms = self.log_predictive(cells, plugin)
        if left_out is not None:
            terms[np.arange(len(terms)), left_out.labels] = self.own_class_without_row(cells, plugin, left_out)
        if weights is None:
            return terms[:, None]
        return np.multiply(terms, weights[0], out=terms) if weights[0] > 0 else np.zeros_like(terms)
