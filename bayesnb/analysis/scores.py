"""How good a model is, from predictions of rows that it had not seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesnb import arguments
from bayesnb.analysis.decisions import read_stakes
from bayesnb.errors import InvalidValueError, show, suggest


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Honest scores: each training row, as predicted by a model that had not learned it.

    Attributes
    ----------
    log_proba : ndarray of shape (rows, classes)
        The logarithm of `proba`.
    classes : ndarray
        The label of each column.
    truth : ndarray of shape (rows,)
        The position in `classes` of each row's label.
    weights : ndarray of shape (rows,)
        Each row's frequency.
    exact : bool
        True for leave-one-out. False if settings were learned from the labels, and the model was refitted in ten folds.
    """

    log_proba: np.ndarray
    classes: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    exact: bool = field(default=True)

    def __repr__(self) -> str:
        method = "exact leave-one-out" if self.exact else "ten folds, since settings were learned from the labels"
        return (
            f"Scores(accuracy={self.accuracy:.3f} ± {self.accuracy_se:.3f}, "
            f"log_loss={self.log_loss:.3f} ± {self.log_loss_se:.3f}; {self.weights.sum():g} rows, {method})"
        )

    @property
    def proba(self) -> np.ndarray:
        """The class probabilities, of shape (rows, classes)."""
        return np.exp(self.log_proba)

    @property
    def log_loss(self) -> float:
        """The mean of −ln P(true class)."""
        return self._mean_and_error(self._losses)[0]

    @property
    def log_loss_se(self) -> float:
        """The standard error of `log_loss`."""
        return self._mean_and_error(self._losses)[1]

    @property
    def accuracy(self) -> float:
        """The share of rows whose likeliest class is the true one."""
        return self._mean_and_error(self._hits)[0]

    @property
    def accuracy_se(self) -> float:
        """The standard error of `accuracy`."""
        return self._mean_and_error(self._hits)[1]

    def cost(self, loss: Any = None, *, actions: Any = None) -> float:
        """What acting on these probabilities would have cost, on average a row.

        Parameters
        ----------
        loss, actions
            As in `NaiveBayes.decide`.

        Returns
        -------
        float
        """
        stakes = read_stakes(loss, tuple(self.classes.tolist()), len(self.truth), actions)
        chosen = self.log_proba.argmax(axis=1) if loss is None else stakes.risk(self.proba).argmin(axis=1)
        return self._mean_and_error(stakes.loss[np.arange(len(chosen)), chosen, self.truth])[0]

    def reliability(self, bins: int = 10, *, label: Any = None) -> pd.DataFrame:
        """Predicted against observed frequencies: the table behind a calibration curve.

        Parameters
        ----------
        bins : int, default 10
            The number of equal ranges of probability. Those without rows are left out.
        label : optional
            The class whose probability is judged. By default each row's likeliest class is.

        Returns
        -------
        DataFrame
            With the columns `lower` and `upper` (the range), `rows`, `predicted` and `observed`.
        """
        bins, classes = arguments.whole("bins", bins, least=1), self.classes.tolist()
        if label is not None and label not in classes:
            raise InvalidValueError(f"label is {show(label)}, which is no class. {suggest(label, classes)}")
        judged = self.log_proba.argmax(axis=1) if label is None else classes.index(label)
        predicted = self.proba[np.arange(len(self.truth)), judged]
        sums = {"rows": 1, "predicted": predicted, "observed": self.truth == judged}
        groups = np.minimum(np.floor(predicted * bins), bins - 1)
        table = (
            pd.DataFrame({name: self.weights * own for name, own in sums.items()})
            .groupby(groups)
            .sum()
            .query("rows > 0")
        )
        table[["predicted", "observed"]] = table[["predicted", "observed"]].div(table["rows"], axis=0)
        table = table.assign(lower=table.index / bins, upper=(table.index + 1) / bins)
        return table[["lower", "upper", *sums]].reset_index(drop=True)

    @property
    def _losses(self) -> np.ndarray:
        return -self.log_proba[np.arange(len(self.truth)), self.truth]

    @property
    def _hits(self) -> np.ndarray:
        return self.log_proba.argmax(axis=1) == self.truth

    def _mean_and_error(self, values: np.ndarray) -> tuple[float, float]:
        values, weights = values[self.weights > 0], self.weights[self.weights > 0]
        mean, rows = float(np.average(values, weights=weights)), weights.sum()
        if np.isinf(mean) or rows <= 1:
            return mean, np.inf
        return mean, float(np.sqrt(np.average((values - mean) ** 2, weights=weights) / (rows - 1)))
