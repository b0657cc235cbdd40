"""Predicting each training row without it."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesnb.analysis.scores import Scores
from bayesnb.data.labels import Rows, class_array
from bayesnb.data.table import Table
from bayesnb.errors import InvalidValueError
from bayesnb.learning.fitting import learn
from bayesnb.learning.recipe import Recipe
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.training import recognise

_FOLDS = 10


def honest_scores(recipe: Recipe, posterior: Posterior, rows: Rows, table: Table, weights: np.ndarray) -> Scores:
    """Scores for every row of `table`, of which `rows` are those with a weight."""
    training = recognise(posterior.statistics, rows, "loo")
    if recipe.learns_from_labels:
        logs = _cross_validated(recipe, posterior.classes, rows)
    else:
        logs = posterior.normalised(posterior.joint(*training.left_out()), log=True, quiet=True)
    truth = training.labels
    if len(rows) < len(table):  # A row of weight 0 was never learned, so its ordinary prediction is honest.
        learned, truth = logs, np.zeros(len(table), dtype=truth.dtype)
        logs = np.empty((len(table), len(posterior.classes)))
        logs[weights > 0], truth[weights > 0] = learned, training.labels
        logs[weights == 0] = _log_proba(posterior, table.take(np.flatnonzero(weights == 0)))
    return Scores(logs, class_array(posterior.classes), truth, weights, exact=not recipe.learns_from_labels)


def _cross_validated(recipe: Recipe, classes: tuple[Any, ...], rows: Rows) -> np.ndarray:
    """Each row's log probabilities under a model fitted, settings and all, on the other nine tenths."""
    if len(rows) < 2:
        raise InvalidValueError("loo refits this model in folds, which takes at least two rows.")
    fold_of = np.random.default_rng(0).permutation(len(rows)) % _FOLDS
    logs = np.empty((len(rows), len(classes)))
    for fold in np.unique(fold_of):
        model = learn(replace(recipe, classes=classes), rows.take(np.flatnonzero(fold_of != fold)))
        logs[fold_of == fold] = _log_proba(model, rows.table.take(np.flatnonzero(fold_of == fold)))
    return logs


def _log_proba(posterior: Posterior, table: Table) -> np.ndarray:
    return posterior.normalised(posterior.joint(posterior.schema.encode(table, quiet=True)), log=True, quiet=True)
