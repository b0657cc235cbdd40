"""What the families of one sparse vector a row share."""

from abc import abstractmethod

import numpy as np

from bayesnb.data.vectors import Vectors
from bayesnb.families.base import LeftOut, weighted
from bayesnb.families.dirichlet import DirichletFamily
from bayesnb.families.fitted import Fitted
from bayesnb.shapes import Floats, Joint, Terms, Weights


class VectorFamily(DirichletFamily[Vectors]):
    """A family with one factor a block, whose levels are words or columns. Its rows are never made dense."""

    @abstractmethod
    def log_predictive(self, fitted: Fitted, vectors: Vectors, plugin: bool) -> Floats:
        """Each row's term, of shape (rows, copies · classes)."""

    @abstractmethod
    def log_predictive_left_out(self, fitted: Fitted, vectors: Vectors, plugin: bool, left_out: LeftOut) -> Floats:
        """The same for training rows, had each not been learned."""

    @abstractmethod
    def word_terms(self, fitted: Fitted, vectors: Vectors, plugin: bool) -> tuple[Floats, Floats]:
        """`log_predictive` in parts: each stored entry's term, and the rest of each row."""

    def terms(self, fitted: Fitted, cells: Vectors, plugin: bool, left_out: LeftOut | None = None) -> Terms:
        return np.moveaxis(self.long_sum(fitted, cells, np.ones(1), plugin, left_out), 0, -1)[..., None]

    def long_sum(
        self, fitted: Fitted, cells: Vectors, weights: Weights, plugin: bool, left_out: LeftOut | None = None
    ) -> Joint:
        if left_out is None:
            terms = self.log_predictive(fitted, cells, plugin)
        else:
            terms = self.log_predictive_left_out(fitted, cells, plugin, left_out)
        return (terms if weights[0] == 1 else weighted(weights[0], terms)).reshape(len(terms), *fitted.axes)
