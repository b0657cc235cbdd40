"""P(class): learned from the labels, known from elsewhere, or fixed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from bayesnb import columns
from bayesnb.data.levels import Levels
from bayesnb.data.schema import Schema
from bayesnb.engine.kernels import elementwise
from bayesnb.families.base import LeftOut, Marginal
from bayesnb.families.block import Block
from bayesnb.families.categorical import Categorical
from bayesnb.families.dirichlet import Counts, Declared, log_mean, update_without
from bayesnb.families.noise import log_gamma
from bayesnb.priors import Prevalence, Priors, in_order

COLUMN = "(prior)"


@dataclass(frozen=True, eq=False)
class ClassPrior:
    """The class probabilities. `counts` has shape (copies, classes), with one copy unless resampled."""

    priors: Priors
    classes: tuple[Any, ...]
    counts: np.ndarray

    @property
    def learned(self) -> bool:
        """Whether the training labels update it."""
        return self.priors.class_prior is None

    @cached_property
    def given(self) -> np.ndarray | None:
        """The probabilities that the user gave, if any."""
        given = self.priors.class_prior
        if given is None:
            return None
        if given == "uniform":
            return np.full(len(self.classes), 1 / len(self.classes))
        given = given.probabilities if isinstance(given, Prevalence) else given
        shares = np.array(in_order(given, self.classes, "class_prior", "class"))
        return shares / shares.sum()

    @cached_property
    def alpha(self) -> np.ndarray | None:
        """The pseudo-counts of its Dirichlet prior. None if it is fixed."""
        priors = self.priors
        if self.given is not None:
            return self.given * priors.class_prior.rows if isinstance(priors.class_prior, Prevalence) else None
        own = priors.class_concentration
        if own is None:
            own = priors.concentration if isinstance(priors.concentration, float) else 1.0
        if isinstance(own, float):
            return np.full(len(self.classes), own)
        return np.array(in_order(own, self.classes, "class_concentration", "class"))

    @cached_property
    def dirichlet(self) -> Categorical | None:
        """Its posterior, as that of a categorical column whose levels are the classes. None if it is fixed."""
        if self.alpha is None:
            return None
        feature = Levels(COLUMN, (), columns.Categorical(), levels=self.classes)
        block = Block(Schema((), False, "array", (feature,)), (feature,), (None,), np.ones(1))
        alpha = np.broadcast_to(self.alpha, self.counts.shape)
        return Categorical(block, (None,), Declared(alpha), Counts(self.counts * self.learned))

    @cached_property
    def log_probability(self) -> np.ndarray:
        """Of each class, with its copies in a row."""
        if self.given is None and self.dirichlet is not None:
            return self.dirichlet.log_probability.T.ravel()
        with np.errstate(divide="ignore"):
            return np.log(np.asarray(self.given)).repeat(len(self.counts))

    def without_rows(self, left_out: LeftOut) -> np.ndarray:
        """For each training row, the log probabilities had it not been learned, up to a constant."""
        logs = np.tile(self.log_probability, (len(left_out.labels), 1))
        if self.learned and self.dirichlet is not None:
            own = jax.tree.map(lambda table: table[0, left_out.labels], (self.dirichlet.prior, self.dirichlet.observed))
            logs[np.arange(len(logs)), left_out.labels] = elementwise(_log_mean_without, *own, left_out.shares)
        return logs

    def draw(self, draws: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Log probabilities up to a constant, of shape (classes, draws): as they are, and after one more such row."""
        if self.dirichlet is None:
            return self.log_probability[:, None], self.log_probability[:, None]
        logs = log_gamma(self.dirichlet.posterior.alpha.T.ravel(), draws, rng)
        return logs, np.logaddexp(logs, np.log(rng.standard_exponential(logs.shape)))

    def marginal(self) -> Marginal:
        """The posterior of each class's probability, in arrays of shape (1, classes)."""
        if self.dirichlet is not None:
            return self.dirichlet.marginals(self.dirichlet.posterior)["probability"]
        fixed = np.asarray(self.given)[None]
        return Marginal(fixed, np.zeros_like(fixed), lambda _: fixed)

    @property
    def improper(self) -> bool:
        """Whether it is learned from a pseudo-count of 0."""
        return self.learned and not np.all(self.alpha)

    def log_evidence(self) -> float:
        """The log probability of the training labels. Given probabilities are taken as they are."""
        if self.learned and self.dirichlet is not None:
            return self.dirichlet.log_evidence()
        seen = self.counts[0] > 0
        return float(self.counts[0, seen] @ self.log_probability[seen])


def _log_mean_without(prior: Any, observed: Any, share: jax.Array) -> jax.Array:
    return log_mean(update_without(prior, observed, share, 0 * share))
