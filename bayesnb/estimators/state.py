"""What an estimator holds, and the fitted attributes that show it."""

from typing import Any

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin

from bayesnb.data.labels import Rows, as_rows, class_array
from bayesnb.data.schema import Encoded, Schema
from bayesnb.data.table import Table, as_table
from bayesnb.errors import BayesNBError, InvalidValueError
from bayesnb.learning.recipe import Recipe
from bayesnb.posterior.model import Posterior


class NotFittedError(BayesNBError, exceptions.NotFittedError):
    """A model was asked for an answer before it had learned anything."""


class State(ClassifierMixin, BaseEstimator):
    """An estimator's whole fitted state is one immutable pair, replaced only when a call has succeeded."""

    _state: tuple[Recipe, Posterior]

    def _recipe(self, shape: Table | Schema) -> Recipe:
        """The parameters, checked, for a table with these columns."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def _posterior(self) -> Posterior:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state[1]

    def _table(self, X: Any, posterior: Posterior) -> Table:
        return posterior.schema.match(as_table(X), type(self).__name__)

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        return as_rows(self._table(X, self._posterior), y, sample_weight)

    def _read(self, X: Any) -> tuple[Posterior, Encoded]:
        posterior = self._posterior
        return posterior, posterior.schema.encode(self._table(X, posterior))

    @staticmethod
    def _refuse_no_rows(table: Table, rows: int) -> None:
        if not len(table):
            raise InvalidValueError(
                f"Found array with 0 sample(s) (shape={table.source.shape}): X needs at least one row."
            )
        if not rows:
            raise InvalidValueError(
                "Every sample weight is zero, which leaves no row. Give at least one a weight above zero."
            )

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. Every class axis follows them."""
        return class_array(self._posterior.classes)

    @property
    def class_count_(self) -> np.ndarray:
        """The total weight of each class's training rows."""
        return self._posterior.tally.class_counts.copy()

    @property
    def class_log_prior_(self) -> np.ndarray:
        """The log probability of each class before a row is seen."""
        return self._posterior.class_prior.log_probability.copy()

    @property
    def n_features_in_(self) -> int:
        """The number of columns in the training table."""
        return len(self._posterior.schema.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if the table had any."""
        if not self._posterior.schema.named:
            raise AttributeError("feature_names_in_ exists only after a fit on a table with named columns.")
        return np.array(self._posterior.schema.names, dtype=object)

    @property
    def families_(self) -> dict[str, Any]:
        """Each column's declaration, with the levels or cuts that it learned. Dropped and empty columns have none."""
        features = self._posterior.schema.features
        return {own.name: own.resolved for own in features if own.store != "nothing" and not own.variant}

    @property
    def parents_(self) -> dict[str, str]:
        """Each column's parent, where it has exactly one."""
        tally = self._posterior.tally
        features, views = tally.schema.by_key, () if tally.structure.averaged else tally.structure.views
        return {features[own.feature].name: features[own.parent].name for view in views for own in view if own.parent}

    @property
    def concentration_(self) -> Any:
        """The λ in use, which is the one chosen if `concentration` is "auto"."""
        return self._posterior.priors.concentration

    @property
    def log_evidence_(self) -> float | None:
        """The log marginal likelihood of the training rows and labels. None under an improper prior."""
        return self._posterior.log_evidence
