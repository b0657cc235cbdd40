"""Predicting labelled rows by a model that has not learned them."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from hashlib import sha256

import numpy as np

from bayesnb.analysis.held_out import Folds, HeldOut
from bayesnb.analysis.scores import Scores
from bayesnb.data.labels import Rows, class_array
from bayesnb.data.table import Table
from bayesnb.errors import InvalidValueError
from bayesnb.learning.fitting import learn
from bayesnb.learning.recipe import Recipe
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.training import recognise
from bayesnb.shapes import Floats, Labels, Places

_FOLDS = 10


def scores_of_new_rows(recipe: Recipe, posterior: Posterior, rows: Rows, table: Table, weights: Floats) -> Scores:
    """Scores for every row of `table`, of which `rows` are those with a weight."""
    labels = rows.class_codes(posterior.classes)
    logs = posterior.normalised(posterior.joint(posterior.schema.encode(table)), log=True)
    return replace(_scores(recipe, posterior, logs, labels, table, weights), _new_rows=True)


def honest_scores(recipe: Recipe, posterior: Posterior, rows: Rows, table: Table, weights: Floats) -> Scores:
    """The same for the training rows."""
    training, learned = recognise(posterior.statistics, rows, "loo"), np.flatnonzero(weights)
    logs = np.empty((len(table), len(posterior.classes)))
    if len(rows) < len(table):  # A row of weight 0 was never learned, so its ordinary prediction is honest.
        logs[weights == 0] = _log_proba(posterior, table.take(np.flatnonzero(weights == 0)))
    kept = rows.take(np.arange(len(rows)))  # A copy, since the user may change the table before it is read again.
    refit = partial(_in_folds, replace(recipe, classes=posterior.classes), kept, learned)
    # A weight is a frequency, so a table of counts must be dealt out as the rows that it stands for.
    copies = np.maximum(rows.weights, 1).astype(np.int64)
    folds: Folds | Callable[[], Folds] = partial(refit, copies)
    if recipe.learns_from_labels:
        whole_rows = refit(np.ones_like(copies))
        logs[whole_rows.rows] = whole_rows.log_proba
        folds = whole_rows if copies.max() == 1 else folds
    else:
        logs[learned] = posterior.log_proba_left_out(*training.left_out(posterior.schema))

    def fitted() -> Floats:
        found = logs.copy()
        found[learned] = _log_proba(posterior, kept.table)
        return found

    scores = _scores(recipe, posterior, logs, training.labels, table, weights)
    return replace(scores, exact=not recipe.learns_from_labels, _held_out=HeldOut(fitted, folds))


def fingerprint(recipe: Recipe, posterior: Posterior) -> str:
    """What tells one model's scores from another's. It lasts through saving and loading."""
    columns = [  # A tokenizer is not compared, and its name would hold an address in memory.
        (key, feature.family, [getattr(feature.column, item.name) for item in fields(feature.column) if item.compare])
        for key, feature in posterior.schema.by_key.items()
        if feature.store != "nothing"
    ]
    settings = recipe.calibration, recipe.dependence, recipe.stacked, posterior.priors, columns
    digest, statistics = sha256(ascii(settings).encode()), posterior.statistics
    for table in (
        statistics.class_counts,
        *(table for key in statistics.plan.blocks for table in statistics.tables[key]),
    ):
        digest.update(np.asarray(table, dtype=float).tobytes())
    return digest.hexdigest()


def _scores(
    recipe: Recipe, posterior: Posterior, logs: Floats, labels: Labels, table: Table, weights: Floats
) -> Scores:
    truth = np.zeros(len(table), dtype=labels.dtype)  # The label of a row of weight 0 is never read.
    truth[weights > 0] = labels
    classes = class_array(posterior.classes)
    return Scores(logs, classes, truth, weights, _index=table.index, _model=fingerprint(recipe, posterior))


def _in_folds(recipe: Recipe, rows: Rows, positions: Places, copies: Places) -> Folds:
    """Deal each class's rows evenly into folds, and score each by a model fitted, settings and all, on the rest."""
    if copies.sum(dtype=float) < 2:
        raise InvalidValueError("The model must be refitted in folds, which takes at least two rows.")
    count = int(np.clip(copies.sum(dtype=float) // 2, 2, _FOLDS))
    order = np.lexsort((np.random.default_rng(0).permutation(len(rows)), rows.class_codes(recipe.classes)))
    first_fold = np.empty_like(copies)
    first_fold[order] = np.cumsum(copies[order] % count) - copies[order] % count
    parts = []
    for fold in range(count):
        share = (copies // count + ((fold - first_fold) % count < copies % count)) / copies
        held, kept = np.flatnonzero(share > 0), np.flatnonzero(share < 1)
        model = learn(recipe, replace(rows.take(kept), weights=(rows.weights * (1 - share))[kept]))
        logs = _log_proba(model, rows.table.take(held))
        parts.append(Folds(positions[held], np.full(len(held), fold), share[held], logs))
    return Folds(*map(np.concatenate, zip(*parts, strict=True)))


def _log_proba(posterior: Posterior, table: Table) -> Floats:
    return posterior.normalised(posterior.joint(posterior.schema.encode(table, quiet=True)), log=True, quiet=True)
