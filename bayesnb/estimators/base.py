"""The estimator: it checks arguments and delegates, and has no mathematics."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from bayesnb import arguments
from bayesnb.analysis import description
from bayesnb.analysis.accuracy import accuracy, right_and_total
from bayesnb.analysis.decisions import Decision, decide, read_stakes
from bayesnb.analysis.explain import explain
from bayesnb.analysis.ratios import likelihood_ratios
from bayesnb.analysis.scores import Scores
from bayesnb.analysis.shares import class_shares
from bayesnb.analysis.simulate import simulate
from bayesnb.analysis.summary import summary
from bayesnb.analysis.weights import weights_table
from bayesnb.data.cautions import warn_of_new_columns, warn_of_unstated_absence
from bayesnb.data.labels import Rows, as_rows, class_array, read_weights
from bayesnb.data.schema import Encoded, Schema
from bayesnb.data.table import Table, as_table, is_lazy
from bayesnb.data.training_file import TrainingFile
from bayesnb.errors import BayesNBError, InvalidTypeError, InvalidValueError, show, show_all, suggest
from bayesnb.estimators.lazy import lazy_for_dask
from bayesnb.learning.fitting import learn, warn_of_fractions, warn_of_identifiers
from bayesnb.learning.recipe import Recipe, declared_classes
from bayesnb.learning.revising import merged, under_new_priors, updated_columns
from bayesnb.learning.scoring import fingerprint, honest_scores, scores_of_new_rows
from bayesnb.posterior.draws import Sampler
from bayesnb.posterior.intervals import Interval, all_draws, interval_bounds
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.statistics import SufficientStatistics
from bayesnb.posterior.training import Training, recognise

if TYPE_CHECKING:
    from bayesnb.inference.check import McmcCheck


class NotFittedError(BayesNBError, exceptions.NotFittedError):
    """A model was asked for an answer before it had learned anything."""


class Classifier(ClassifierMixin, BaseEstimator):
    """What every estimator of bayesnb can do. A subclass adds only its parameters.

    The whole fitted state is one immutable pair, which is replaced only when a call has succeeded.
    """

    _state: tuple[Recipe, Posterior]

    def _recipe(self, shape: Table | Schema) -> Recipe:
        """The parameters, checked, for a table with these columns."""
        raise NotImplementedError

    # Learning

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
        counted = zip(posterior.classes, posterior.statistics.class_counts, strict=True)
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
            statistics = posterior.statistics.closed_to(declared)
            X, columns = _with_columns(X)
            table = self._table(columns, posterior)
            warn_of_new_columns(posterior.schema, table)
            batch = self._batch(statistics, X if is_lazy(X) else table, y, sample_weight)
            batch.warn_of_skipped_rows()
            statistics = statistics.merge(batch)
            self._state = recipe, replace(posterior, statistics=statistics).checked(complete=False)
            return self
        X, recipe = self._prepared(X)
        posterior = self._first_batch(replace(recipe, classes=recipe.classes or declared), X, y, sample_weight)
        self._state = (
            recipe,
            replace(posterior, statistics=posterior.statistics.closed_to(declared)).checked(complete=False),
        )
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
        gone = self._batch(posterior.statistics, X, y, sample_weight)
        statistics = posterior.statistics.remove(gone, lasting=posterior.priors.named_classes)
        self._state = recipe, replace(posterior, statistics=statistics).checked(complete=False)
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
        (recipe, ours), (_, theirs) = self._current(), other._current()
        posterior = merged(ours, theirs)
        result = clone(self)
        result._state = recipe, posterior.checked(complete=False)
        return result

    def discount(self, factor: float) -> Self:
        """A new model in which each row learned so far counts `factor` times.

        Discount before each batch to follow a stream that drifts. ``old.discount(0.3).merge(new)`` takes an earlier
        study as a power prior. The priors and the learned settings stay: cuts, idf, the tree and calibration.

        Parameters
        ----------
        factor : float
            Above 0, and at most 1.

        Returns
        -------
        estimator
        """
        if not 0 < (factor := arguments.number("factor", factor)) <= 1:
            raise InvalidValueError(f"factor must be above 0 and at most 1, such as 0.9, not {factor:g}.")
        recipe, posterior = self._current()
        result = clone(self)
        result._state = recipe, replace(posterior, statistics=posterior.statistics.discounted(factor))
        return result

    def with_prior(self, **params: Any) -> Self:
        """A new model from the same statistics, under other priors or another `predictive`.

        Calibration is kept as it was learned, with a warning if a refit would learn another.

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
        from bayesnb.storage.archive import Saved, write

        kind = next(base for base in type(self).__mro__ if base.__module__.startswith("bayesnb."))
        write(
            path, Saved(kind.__name__, {name: getattr(self, name) for name in kind().get_params()}, self._current()[1])
        )

    # Predicting

    @lazy_for_dask()
    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row.

        Parameters
        ----------
        X : table
            Named columns are matched by name, in any order, and extra ones are ignored. A missing cell, an unseen
            level and an unknown word are skipped.

        Returns
        -------
        ndarray of shape (rows,)
        """
        posterior, encoded = self._read(X)
        return class_array(posterior.classes)[posterior.normalised(posterior.joint(encoded)).argmax(axis=1)]

    @lazy_for_dask()
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, averaged exactly over the posterior unless `predictive` is "plugin".

        Parameters
        ----------
        X : table
            As in `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        posterior, encoded = self._read(X)
        return posterior.normalised(posterior.joint(encoded))

    @lazy_for_dask()
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, which stays finite where that underflows.

        Parameters
        ----------
        X : table
            As in `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        posterior, encoded = self._read(X)
        return posterior.normalised(posterior.joint(encoded), log=True)

    @lazy_for_dask()
    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """The sum log P(class) + log P(row | class). Calibration weights each term, and adds `intercept_`.

        `AutoNaiveBayes` takes most terms relative to the row's best class, so there only the differences between
        classes have a meaning. To compare rows, use `score_samples`.

        Parameters
        ----------
        X : table
            As in `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        posterior, encoded = self._read(X)
        return posterior.joint(encoded)

    @lazy_for_dask()
    def score_samples(self, X: Any) -> np.ndarray:
        """The log probability of each row under the generative model, without calibration.

        It is low for rows whose measurements or mix of levels are unlike any seen. Compare only rows with the same
        cells present: a missing cell, an unseen level and an unknown word are skipped, which raises it. For counts and
        text it is the probability of the words in their order, given their number.

        Parameters
        ----------
        X : table
            As in `predict`.

        Returns
        -------
        ndarray of shape (rows,)
        """
        posterior, encoded = self._read(X)
        return posterior.log_density(encoded)

    @lazy_for_dask("proba", "lower", "upper")
    def predict_interval(
        self, X: Any, prob: float = 0.9, draws: int = 1000, seed: int = 0, resample: tuple[Any, ...] | None = None
    ) -> Interval:
        """How sure each probability is: the range in which more training rows would probably leave it.

        Parameters
        ----------
        X : table
            As in `predict`.
        prob : float, default 0.9
            The share of the posterior that each interval holds.
        draws : int, default 1000
            The number of posterior draws for each row.
        seed : int, default 0
            The same seed gives the same numbers.
        resample : (X, y) or (X, y, sample_weight), optional
            The training rows. With them, the spread of a Bayesian bootstrap is added to the posterior's. That covers
            the sampling variability which a wrong model hides, and is about 1.4 times too wide if the model is right.
            It doesn't correct bias.

        Returns
        -------
        Interval
        """
        prob, posterior = arguments.mass(prob), self._posterior
        sampler, table = self._sampler(posterior, draws, seed, resample), self._table(X, posterior)
        encoded = posterior.schema.encode(table)
        proba = posterior.normalised(posterior.joint(encoded))
        lower, upper = interval_bounds(sampler, encoded, proba, prob)
        return Interval(proba, lower, upper, class_array(posterior.classes), prob, table.index)

    @lazy_for_dask(axis=1)
    def sample_proba(
        self, X: Any, draws: int = 1000, seed: int = 0, resample: tuple[Any, ...] | None = None
    ) -> np.ndarray:
        """The draws behind `predict_interval`. They are exact for each row, but not jointly across rows.

        Parameters
        ----------
        X, draws, seed, resample
            As in `predict_interval`.

        Returns
        -------
        ndarray of shape (draws, rows, classes)
        """
        posterior, encoded = self._read(X)
        return all_draws(self._sampler(posterior, draws, seed, resample), encoded)

    @lazy_for_dask("action", "risk", "certainty")
    def decide(self, X: Any, loss: Any = None, draws: int = 0, seed: int = 0, *, actions: Any = None) -> Decision:
        """The action of least expected loss for each row.

        Parameters
        ----------
        X : table
            As in `predict`.
        loss : array or DataFrame, optional
            ``loss[action][true class]``. A DataFrame's columns are the classes, and its index may hold actions that
            are no class, such as "review". An array of shape (rows, actions, classes) gives each row its own stakes.
            By default every error costs 1.
        draws : int, default 0
            With draws, the result also says how certain each choice is.
        seed : int, default 0
            The same seed gives the same numbers.
        actions : list, optional
            The names of an array's actions. By default they are the classes.

        Returns
        -------
        Decision
        """
        posterior, table = self._posterior, self._table(X, self._posterior)
        stakes, encoded = read_stakes(loss, posterior.classes, len(table), actions), posterior.schema.encode(table)
        sampler = self._sampler(posterior, draws, seed, None) if arguments.draw_count(draws, least=0) else None
        proba = posterior.normalised(posterior.joint(encoded))
        return decide(proba, stakes, proba.argmax(axis=1) if loss is None else None, sampler, encoded)

    def explain(self, X: Any) -> pd.DataFrame:
        """Each row's joint log probability, term by term: the prior, any intercept, then each column or word.

        Parameters
        ----------
        X : table
            As in `predict`.

        Returns
        -------
        DataFrame
            Indexed by (row, column, term), with rows by position, and with one column a class. The difference between
            two classes is a term's evidence, in log odds. A row's terms sum to `predict_joint_log_proba`.
        """
        return explain(*self._read(X))

    # Describing and scoring

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """The posterior of every parameter of the generative model, in closed form. See `weights_` for calibration.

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
            binned, as it is in `AutoNaiveBayes`. A calibrated model adds `calibrated_ratio`, by which the level
            multiplies the odds that it predicts. That is NaN where no one number does, as under a parent, and
            for most columns of `AutoNaiveBayes`, which reads them in several ways at once.
        """
        checked = arguments.mass(prob), arguments.draw_count(draws), arguments.whole("seed", seed)
        return likelihood_ratios(self._posterior, label, against, *checked)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy: the share of these rows whose likeliest class is their label.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
        """
        if is_lazy(X):
            from bayesnb.learning.distributed import score_lazily

            return accuracy(score_lazily(self._posterior, X, y, sample_weight))
        return accuracy([right_and_total(self._posterior, self._rows(X, y, sample_weight))])

    def loo(self, X: Any, y: Any, sample_weight: Any = None) -> Scores:
        """Honest scores from the training rows, each predicted as if it had not been learned.

        This is exact leave-one-out, at the cost of a few predictions: what a refit without the row gives, with the same
        classes, cuts and idf. A weight is a frequency, so of a row of weight 3 only one is left out. A tree,
        calibration and an "auto" concentration have seen every label, so such models are refitted in ten folds.
        Scores average over the training rows' mix of classes, whatever `class_prior` is.

        Parameters
        ----------
        X, y, sample_weight
            The rows that the model was fitted on.

        Returns
        -------
        Scores
        """
        return self._scores(honest_scores, X, y, sample_weight)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> Scores:
        """Scores on rows that the model never saw: a test set, or a second cohort. For the training rows, use `loo`.

        Parameters
        ----------
        X : table
            As in `predict`.
        y : array of shape (rows,)
            Their true classes, each of which the model must know.
        sample_weight : array of shape (rows,), optional
            Each row's frequency.

        Returns
        -------
        Scores
        """
        return self._scores(scores_of_new_rows, X, y, sample_weight)

    def class_shares(
        self, X: Any, scores: Scores, *, shifted: bool = False, prob: float = 0.9, draws: int = 1000, seed: int = 0
    ) -> pd.DataFrame:
        """The share of some unlabelled rows that belongs to each class. Counting predictions would be biased.

        Parameters
        ----------
        X : table
            The unlabelled rows, as in `predict`.
        scores : Scores
            From this very model's `loo` or `evaluate`. They say how often each score goes with each class.
        shifted : bool, default False
            By default the scored rows and X must be random samples of one population. With True, the classes may be
            more or less common in X, as long as each still looks the same. That gives wider intervals.
        prob, draws, seed
            As in `predict_interval`.

        Returns
        -------
        DataFrame
            Indexed by class, with the columns `estimate`, `lower` and `upper`.
        """
        checked = arguments.mass(prob), arguments.draw_count(draws), arguments.whole("seed", seed)
        log_proba = np.asarray(self.predict_log_proba(X))
        return class_shares(self._posterior, fingerprint(*self._state), log_proba, scores, shifted, *checked)

    def criticise(self, X: Any, y: Any, sample_weight: Any = None, *, seed: int = 0) -> pd.DataFrame:
        """Where the rows contradict the model, and what to do about it.

        The checks are "dependence" between two columns within a class, beyond what their parents explain; "normality"
        of a measurement; and "overdispersion" of counts. They concern the generative model, so calibration changes
        nothing, and `AutoNaiveBayes` is judged by its plain view.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, or any others with labels.
        seed : int, default 0
            Which 20,000 rows are checked, if there are more.

        Returns
        -------
        DataFrame
            One row a check, worst first, with the columns `check`, `column`, `other`, `size`, `p_value`, `flagged` and
            `advice`. `size` runs from 0 to 1, like a correlation. `p_value` is that of the one check. A check is
            `flagged` if its size is at least 0.15 and it fails at 5% after Holm's correction for all the checks. Then
            `advice` gives arguments of `NaiveBayes`.
        """
        from bayesnb.analysis.criticism import criticise

        return criticise(self._posterior, self._labelled(X, y, sample_weight), arguments.whole("seed", seed))

    def sample(self, rows: int, seed: int = 0) -> tuple[Any, np.ndarray]:
        """New rows, each drawn by itself from the generative model's posterior predictive, without calibration.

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

    # ArviZ and NumPyro, which load only when one of these is called

    def to_arviz(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        only: Any = None,
        groups: Sequence[str] | None = None,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
    ) -> Any:
        """Exact, independent draws from the posterior, for ArviZ.

        The variables are `prevalence` and `<column>_probability`, `_mean`, `_variance` or `_rate`, along the dimensions
        `label` and `<column>_level`. A child has its parent's dimension too. A `MultivariateGaussian` has
        `measurements_mean` and `_covariance`. A calibrated model adds `weights`, along `factor`, and `intercept`.

        Parameters
        ----------
        X, y, sample_weight : optional
            The training rows. They add `observed_data` and `log_likelihood`, whose variable `y` is
            log P(label | row, θ), for `az.loo` and `az.compare`. A row of weight 2 stands there twice. For a
            calibrated model it is that of the row's leave-one-out terms, under each draw of the weights and intercepts.
        only : column or list of columns, optional
            By name or position. The result is that of a model of these columns alone, `log_likelihood` included.
            Its calibration is learned again if the rows are given, and is otherwise left out.
        groups : list of {"prior", "prior_predictive", "posterior_predictive", "log_prior"}, optional
            More groups. A predictive one holds a simulated table for each draw, and puts the columns of X into
            `observed_data`; there labels and levels go by position. "log_prior" is for power-scaling. A group of the
            prior is refused if that is improper, and gives a warning if it is derived from the rows.
        draws, chains : int, default 1000 and 4
            The shape of the posterior group. The chains only give ArviZ the shape that it expects.
        seed : int, default 0
            The same seed gives the same draws.

        Returns
        -------
        xarray.DataTree, or InferenceData under ArviZ 0.x
            With a `prior` group too, if every prior is proper.
        """
        from bayesnb.inference import workflow
        from bayesnb.inference.export import export
        from bayesnb.inference.generative import generative
        from bayesnb.inference.groups import for_arviz

        model = generative(self._posterior, only, "to_arviz")
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise InvalidValueError("to_arviz needs both X and y for a log likelihood. Pass both, or neither.")
        shape = arguments.draw_count(draws), arguments.whole("chains", chains, least=1)
        rng = np.random.default_rng(arguments.whole("seed", seed))
        asked, rows = workflow.read_groups(groups), None if X is None else self._labelled(X, y, sample_weight)
        workflow.refuse_groups(model, asked, rows, *shape)
        found = export(model, self._state[0], rows, *shape, rng)
        return for_arviz(workflow.with_groups(found, model, self._state[0], asked, rows, rng))

    def to_numpyro(self, *, only: Any = None) -> Callable[..., dict[str, Any]]:
        """The same model as a NumPyro program, to extend past conjugacy.

        Its sample sites are the variables of `to_arviz`, in the columns' own units. It keeps this model's priors,
        levels and parents, and none of its statistics. It is the generative model, without calibration.

        Parameters
        ----------
        only : column or list of columns, optional
            As in `to_arviz`.

        Returns
        -------
        function of (X, y, sample_weight=None)
            It takes a raw table as `fit` does, and returns the sampled parameters by name. Without `y` the class is
            summed out, and the site `proba` records each row's class probabilities. Under `Predictive` it also
            simulates a table of as many rows as X, in the site `y` and one for each column.
        """
        from bayesnb.inference.program import as_function

        return as_function(self._posterior, only)

    def check_mcmc(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        query: Any = None,
        only: Any = None,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
        progress: bool = True,
    ) -> "McmcCheck":
        """Run NUTS on the priors and the raw rows, and compare its draws with the closed form.

        This checks the arithmetic, and that the model holds these rows. Whether it suits them is for `loo` to say.
        It checks the generative model, whatever `predictive` and `calibration` are.

        Parameters
        ----------
        X, y, sample_weight
            The rows that the model was fitted on. With others, the check disagrees.
        query : table, optional
            A few rows whose class probabilities are compared too. Each takes one more run of NUTS.
        only : column or list of columns, optional
            By name or position. The check is that of a model of these columns alone.
        draws, chains : int, default 1000 and 4
            The draws of each chain after its warm-up, and the number of chains.
        seed : int, default 0
            The same seed gives the same result.
        progress : bool, default True
            Whether to show a progress bar on standard error.

        Returns
        -------
        McmcCheck
        """
        from bayesnb.inference.check import check
        from bayesnb.inference.generative import generative
        from bayesnb.inference.nuts import Settings

        model = generative(self._posterior, only, "check_mcmc")
        shape = arguments.draw_count(draws, least=4), arguments.whole("chains", chains, least=1)
        settings = Settings(*shape, arguments.whole("seed", seed), progress)
        rows = self._labelled(X, y, sample_weight)
        return check(model, rows, rows.encoded.take(slice(0, 0)) if query is None else self._read(query)[1], settings)

    # Fitted attributes

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. Every class axis follows them."""
        return class_array(self._posterior.classes)

    @property
    def class_count_(self) -> np.ndarray:
        """The total weight of each class's training rows."""
        return self._posterior.statistics.class_counts.copy()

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
        return {
            feature.name: feature.resolved for feature in features if feature.store != "nothing" and not feature.variant
        }

    @property
    def parents_(self) -> dict[str, str]:
        """Each column's parent, unless under AODE. `AutoNaiveBayes` may give a number two: `weights_` lists both."""
        statistics = self._posterior.statistics
        features, factors = (
            statistics.schema.by_key,
            (factor for view in statistics.structure.views for factor in view.factors),
        )
        return {features[child].name: features[parent].name for child, parent in factors if parent}

    @property
    def weights_(self) -> pd.DataFrame:
        """Each factor's `view`, `column` and `parent`, with its calibration `weight` and that weight's posterior `sd`.

        Without calibration they are 1 and 0.
        """
        return weights_table(self._posterior, self._posterior.calibration).reset_index(drop=True)

    @property
    def intercept_(self) -> np.ndarray:
        """What calibration adds to each class's log probability, beside the class prior. Without it, zeros."""
        return self._posterior.intercepts.copy()

    @property
    def concentration_(self) -> Any:
        """The λ in use: the one chosen if `concentration` is "auto", and the word "pooled" for that prior."""
        return self._posterior.priors.concentration

    @property
    def log_evidence_(self) -> float | None:
        """The log marginal likelihood of the training rows and labels. None under an improper prior.

        It is the generative model's, so it can't tell whether calibration helps: `loo` does.
        """
        return self._posterior.log_evidence

    # The protocols of Python, Jupyter and scikit-learn

    def __str__(self) -> str:
        return description.as_text(type(self).__name__, self._posterior) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_html_(self) -> str | None:
        return description.as_html(type(self).__name__, self._posterior) if self.__sklearn_is_fitted__() else None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        html = self._repr_html_()
        return {"text/plain": str(self)} | ({"text/html": html} if html else {})

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        copied.__dict__.update(self.__dict__)
        return copied

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model file's bytes, so it names no class inside the package."""
        from bayesnb.storage import pickles

        return pickles.packed(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from bayesnb.storage import pickles

        self.__dict__.update(pickles.unpacked(state))

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    # From arguments to what the layers below take

    @property
    def _posterior(self) -> Posterior:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state[1]

    @property
    def _training_file(self) -> TrainingFile:
        """How the command read this model's file, which is saved with the model."""
        return self._posterior.schema.training_file or TrainingFile()

    @_training_file.setter
    def _training_file(self, file: TrainingFile) -> None:
        recipe, posterior = self._state
        statistics = replace(posterior.statistics, schema=replace(posterior.schema, training_file=file))
        self._state = recipe, replace(posterior, statistics=statistics)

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

    def _prepared(self, X: Any) -> tuple[Any, Recipe]:
        """X as a `Table`, unless it is lazy, and the recipe for its columns."""
        X, columns = _with_columns(X)
        return X, self._recipe(columns)

    def _first_batch(self, recipe: Recipe, X: Any, y: Any, sample_weight: Any) -> Posterior:
        if is_lazy(X):
            from bayesnb.learning.distributed import learn_lazily

            posterior = learn_lazily(recipe, X, y, sample_weight)
        else:
            rows = as_rows(X, y, sample_weight)
            self._refuse_no_rows(X, len(rows))
            posterior = learn(recipe, rows)
            warn_of_identifiers(posterior.schema, rows.table)
            warn_of_unstated_absence(posterior.schema, rows.table)
            warn_of_fractions(posterior, rows.table)
        posterior.statistics.warn_of_skipped_rows()
        return posterior

    def _batch(self, settings: SufficientStatistics, X: Any, y: Any, sample_weight: Any) -> SufficientStatistics:
        """The statistics of a later batch alone."""
        if is_lazy(X):
            from bayesnb.learning.distributed import summarise_lazily

            return summarise_lazily(settings, X, y, sample_weight)
        return settings.of_rows(self._rows(X, y, sample_weight))

    def _current(self) -> tuple[Recipe, Posterior]:
        """The fitted state, under any prior that `set_params` has changed since."""
        posterior = self._posterior
        fitted, recipe = self._state[0], self._recipe(posterior.schema)
        return recipe, posterior if recipe == fitted else under_new_priors(posterior, fitted, recipe)

    def _sampler(self, posterior: Posterior, draws: int, seed: int, resample: tuple[Any, ...] | None) -> Sampler:
        draws, seed = arguments.draw_count(draws), arguments.whole("seed", seed)
        if resample is None:
            return Sampler(posterior, draws, seed)
        if not isinstance(resample, tuple | list) or len(resample) not in (2, 3):
            raise InvalidTypeError("resample takes the training rows, as (X, y) or (X, y, sample_weight).")
        rows = self._rows(*(*resample, None)[:3])
        self._refuse_no_rows(rows.table, len(rows))
        return Sampler(posterior, draws, seed, recognise(posterior.statistics, rows, "resample"))

    def _scores(self, score: Callable[..., Scores], X: Any, y: Any, sample_weight: Any) -> Scores:
        table = self._table(X, self._posterior)
        rows = as_rows(table, y, sample_weight)
        self._refuse_no_rows(table, len(rows))
        return score(*self._state, rows, table, read_weights(sample_weight, table).copy())

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> Training:
        """Any labelled rows. That they aren't the training rows is for the MCMC check to find."""
        posterior = self._posterior
        table = self._table(X, posterior)
        rows = as_rows(table, y, sample_weight)
        self._refuse_no_rows(table, len(rows))
        return Training(posterior.schema.encode(rows.table), rows.class_codes(posterior.classes), rows.weights)


def _with_columns(X: Any) -> tuple[Any, Table]:
    """X as a `Table`, unless it is lazy, and a table in memory with its columns."""
    if is_lazy(X):
        from bayesnb.data.partitions import without_rows

        return X, as_table(without_rows(X))
    table = as_table(X)
    return table, table
