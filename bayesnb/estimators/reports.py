"""The methods that describe a fitted model."""

from typing import Any

import numpy as np
import pandas as pd

from bayesnb import arguments
from bayesnb.analysis import description
from bayesnb.analysis.ratios import likelihood_ratios
from bayesnb.analysis.scores import Scores
from bayesnb.analysis.simulate import simulate
from bayesnb.analysis.summary import summary
from bayesnb.data.labels import as_rows, read_weights
from bayesnb.estimators.state import State
from bayesnb.learning.scoring import honest_scores


class Reports(State):
    """Summaries, likelihood ratios, honest scores and simulated rows."""

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """The posterior of every parameter, in closed form.

        Parameters
        ----------
        prob : float, default 0.9
            The share of the posterior between `lower` and `upper`, with equal tails.

        Returns
        -------
        DataFrame
            With the columns `column`, `parameter`, `label`, `level`, `mean`, `sd`, `lower` and `upper`; with
            dependence, `given` too. A moment that doesn't exist is inf.
        """
        return summary(self._posterior, arguments.mass(prob))

    def likelihood_ratios(
        self, label: Any, against: Any = None, prob: float = 0.9, draws: int = 1000, seed: int = 0
    ) -> pd.DataFrame:
        """How many times likelier each level or word is in one class than in the others.

        Each column is taken by itself, whatever its parent and its calibration weight are.

        Parameters
        ----------
        label : label
            The class in question.
        against : label or list of labels, optional
            By default all the other classes, mixed by their prevalence.
        prob, draws, seed
            As in `predict_interval`.

        Returns
        -------
        DataFrame
            With the columns `column`, `level`, `ratio`, `lower` and `upper`. A measurement has rows only if it is
            binned, as it is in `AutoNaiveBayes`.
        """
        checked = arguments.mass(prob), arguments.draw_count(draws), arguments.whole("seed", seed)
        return likelihood_ratios(self._posterior, label, against, *checked)

    def loo(self, X: Any, y: Any, sample_weight: Any = None) -> Scores:
        """Honest scores from the training rows, each predicted as if it had not been learned.

        This is exact leave-one-out, at the cost of a few predictions. A tree, calibration weights and an "auto"
        concentration have seen every label, so such models are refitted in ten folds instead.
        Scores average over the training rows' mix of classes, whatever `class_prior` is.

        Parameters
        ----------
        X, y, sample_weight
            The rows that the model was fitted on.

        Returns
        -------
        Scores
        """
        posterior, table = self._posterior, self._table(X, self._posterior)
        rows = as_rows(table, y, sample_weight)
        self._refuse_no_rows(table, len(rows))
        return honest_scores(self._state[0], posterior, rows, table, read_weights(sample_weight, table))

    def sample(self, rows: int, seed: int = 0) -> tuple[Any, np.ndarray]:
        """New rows, each drawn by itself from the posterior predictive.

        Parameters
        ----------
        rows : int
            How many.
        seed : int, default 0
            The same seed gives the same rows.

        Returns
        -------
        X : DataFrame, ndarray or sparse matrix
            Whichever is closest to the training table.
        y : ndarray of shape (rows,)
        """
        rng = np.random.default_rng(arguments.whole("seed", seed))
        return simulate(self._posterior, arguments.whole("rows", rows, least=1), rng)

    def __str__(self) -> str:
        return description.as_text(type(self).__name__, self._posterior) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_html_(self) -> str | None:
        return description.as_html(type(self).__name__, self._posterior) if self.__sklearn_is_fitted__() else None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        html = self._repr_html_()
        return {"text/plain": str(self)} | ({"text/html": html} if html else {})
