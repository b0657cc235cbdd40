"""The methods that learn."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from sklearn.base import clone

from bayesnb.data.labels import as_rows
from bayesnb.data.table import as_table, is_lazy
from bayesnb.errors import InvalidTypeError, InvalidValueError, show, show_all, suggest
from bayesnb.estimators.state import State
from bayesnb.learning.fitting import learn, warn_of_identifiers
from bayesnb.learning.recipe import Recipe, declared_classes
from bayesnb.learning.revising import under_new_priors, updated_columns
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.tally import Tally


class Learns(State):
    """Fitting, streams, merging, forgetting and saving."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn afresh from these rows.

        Parameters
        ----------
        X : table
            A pandas, Polars, Arrow or Dask table, a NumPy or JAX array, a sparse matrix, or a list of rows or of
            documents. A missing cell is skipped.
        y : array-like of shape (rows,)
            The labels: strings, booleans or whole numbers.
        sample_weight : array-like of shape (rows,), optional
            Frequencies: a weight of 2 is a repeated row, and a weight of 0 is no row.

        Returns
        -------
        self
        """
        X, recipe = self._prepared(X)
        posterior = self._first_batch(recipe, X, y, sample_weight).checked()
        counted = zip(posterior.classes, posterior.tally.class_counts, strict=True)
        if recipe.classes is None and (strays := [label for label, count in counted if not count]):
            raise InvalidValueError(
                f"class_prior names {show_all(strays)}, which no row has. Correct it, or declare it with classes=[...]."
            )
        self._state = recipe, posterior
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. New levels, words and classes may arrive at any time.

        The first batch fixes what is learned from rows: cuts, idf, the tree, weights and an "auto" concentration.
        Given those, any split into batches gives the model that `fit` gives.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : list, optional
            Every label that may come. Any other is then an error.

        Returns
        -------
        self
        """
        declared = None if classes is None else declared_classes(classes)
        if self.__sklearn_is_fitted__():
            recipe, posterior = self._current()
            tally = posterior.tally.closed_to(declared)
            tally = tally.merge(self._batch(tally, X, y, sample_weight))
            self._state = recipe, replace(posterior, tally=tally).checked(complete=False)
            return self
        X, recipe = self._prepared(X)
        posterior = self._first_batch(replace(recipe, classes=recipe.classes or declared), X, y, sample_weight)
        self._state = recipe, replace(posterior, tally=posterior.tally.closed_to(declared)).checked(complete=False)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take learned rows out again, in place. An undeclared level or class that is left empty goes too.

        Parameters
        ----------
        X, y, sample_weight
            The rows, as they were learned.

        Returns
        -------
        self
        """
        recipe, posterior = self._current()
        gone = self._batch(posterior.tally, X, y, sample_weight)
        tally = posterior.tally.remove(gone, lasting=posterior.priors.named_classes)
        self._state = recipe, replace(posterior, tally=tally).checked(complete=False)
        return self

    def merge(self, other: Self) -> Self:
        """A new model, equal to one fitted on the rows of both.

        Parameters
        ----------
        other : estimator
            A fitted model of the same kind, with the same columns, priors and learned settings.

        Returns
        -------
        estimator
        """
        if type(other) is not type(self):
            raise InvalidTypeError(f"A {type(self).__name__} merges only with another one, not with {show(other)}.")
        (recipe, own), (_, theirs) = self._current(), other._current()
        tally = own.tally.merge(theirs.tally)
        differing = [name for name, value in vars(own.priors).items() if value != getattr(theirs.priors, name)]
        differing += [
            f"column {feature.name!r}"
            for feature in own.schema.features
            if feature.differs_in_prior(theirs.schema.by_key[feature.key])
        ]
        if differing:
            raise InvalidValueError(
                f"The two models differ in their priors: {', '.join(differing)}. Align them with with_prior."
            )
        merged = clone(self)
        merged._state = recipe, Posterior(tally, own.priors).checked(complete=False)
        return merged

    def with_prior(self, **params: Any) -> Self:
        """A new model from the same statistics, under other priors or another `predictive`.

        Parameters
        ----------
        **params
            Parameters of the constructor. A dict of `columns` needs only those whose prior changes.

        Returns
        -------
        estimator
        """
        posterior, known = self._posterior, self.get_params(deep=False)
        for name in params.keys() - known.keys():
            raise InvalidTypeError(f"{type(self).__name__} has no parameter {name!r}. {suggest(name, known)}")
        if isinstance(params.get("columns"), Mapping) and known["columns"] is not None:
            params["columns"] = updated_columns(known["columns"], params["columns"], posterior.schema)
        revised = clone(self).set_params(**params)
        revised._state = self._state
        recipe, posterior = revised._current()
        revised._state = recipe, posterior.checked()
        return revised

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one versioned file, without pickle. `bayesnb.load` opens it.

        Parameters
        ----------
        path : str or path
            An existing file is replaced only once the new one is complete.
        """
        from bayesnb.storage import Saved, write

        kind = next(own for own in type(self).__mro__ if own.__module__.startswith("bayesnb."))
        write(
            path, Saved(kind.__name__, {name: getattr(self, name) for name in kind().get_params()}, self._current()[1])
        )

    def _prepared(self, X: Any) -> tuple[Any, Recipe]:
        """X as a `Table`, unless it is lazy, and the recipe for its columns."""
        if is_lazy(X):
            from bayesnb.data.partitions import without_rows

            return X, self._recipe(as_table(without_rows(X)))
        table = as_table(X)
        return table, self._recipe(table)

    def _first_batch(self, recipe: Recipe, X: Any, y: Any, sample_weight: Any) -> Posterior:
        if is_lazy(X):
            from bayesnb.learning.distributed import learn_lazily

            return learn_lazily(recipe, X, y, sample_weight)
        rows = as_rows(X, y, sample_weight)
        self._refuse_no_rows(X, len(rows))
        posterior = learn(recipe, rows)
        warn_of_identifiers(posterior.schema, rows.table)
        return posterior

    def _batch(self, settings: Tally, X: Any, y: Any, sample_weight: Any) -> Tally:
        """The tally of a later batch alone."""
        if is_lazy(X):
            from bayesnb.learning.distributed import tally_lazily

            return tally_lazily(settings, X, y, sample_weight)
        return settings.of(self._rows(X, y, sample_weight))

    def _current(self) -> tuple[Recipe, Posterior]:
        """The fitted state, under any prior that `set_params` has changed since."""
        posterior = self._posterior
        fitted, recipe = self._state[0], self._recipe(posterior.schema)
        return recipe, posterior if recipe == fitted else under_new_priors(posterior, fitted, recipe)
