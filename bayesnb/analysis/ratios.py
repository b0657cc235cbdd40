"""Likelihood ratios: how much each level or word favours one class."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from bayesnb import limits
from bayesnb.arguments import is_list, plain
from bayesnb.data.vectors import DistinctWords
from bayesnb.engine.variates import log_beta
from bayesnb.errors import InvalidValueError, show, suggest, warn
from bayesnb.families.block import cell_names
from bayesnb.families.dirichlet import DirichletFamily
from bayesnb.posterior.intervals import bounds
from bayesnb.posterior.model import Posterior
from bayesnb.shapes import Classes, Floats
from bayesnb.threads import for_slices

_COLUMNS = ["column", "level", "ratio", "lower", "upper"]
_CALIBRATED = "calibrated_ratio"
_LOG_OF_INFINITY = 1e4  # Finite, so that quantiles can interpolate it.


def likelihood_ratios(
    posterior: Posterior, label: Any, against: Any, prob: float, draws: int, seed: int
) -> pd.DataFrame:
    """P(level | label) / P(level | against), from each discrete feature's parent-free table."""
    limits.refuse_many_draws(draws, len(posterior.classes))
    chosen, others = _sides(posterior.classes, label, against)
    shares, drawn_shares = _shares(posterior, others, draws, np.random.default_rng(seed))
    frames, seen, by_feature = [], set(), _powers(posterior)
    for number, fitted in enumerate(posterior.blocks.values()):
        block, family = fitted.block, fitted.family
        fresh = np.array([feature.key not in seen for feature in block.features])
        seen |= {feature.key for feature in block.features}
        cells = np.flatnonzero((block.layout.stratum == 0) & fresh[block.layout.factor])
        if isinstance(family, DirichletFamily) and len(cells) and not isinstance(block.features[0], DistinctWords):
            alpha, beta = (table[:, family.reported][[chosen, *others]][:, cells] for table in fitted.posterior)
            numbers = _ratios(alpha, beta, shares, drawn_shares, prob, (seed, number))
            column, level, _ = (names[cells] for names in cell_names(block))
            frames.append(
                pd.DataFrame(dict(zip(_COLUMNS, (column, pd.Series(level, dtype=object), *numbers), strict=True)))
            )
            if posterior.calibration is not None:
                powers = np.array([by_feature[feature.key] for feature in block.features])[block.layout.factor[cells]]
                frames[-1][_CALIBRATED] = _calibrated(
                    alpha / (alpha + beta), powers, shares + posterior.intercepts[others, None]
                )
    if not frames:
        warn(
            "Likelihood ratios are for levels and words, and this model has none: a measurement has another ratio at "
            "every value. Use explain for a row's own values, or declare the columns as Binned()."
        )
        return pd.DataFrame(columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[2:], float))
    order = {feature.name: place for place, feature in enumerate(posterior.schema.features) if not feature.variant}
    return pd.concat(frames).sort_values("column", key=lambda names: names.map(order), kind="stable", ignore_index=True)


def _powers(posterior: Posterior) -> dict[str, float]:
    """The total weight of each feature's parent-free table. NaN if predictions read its column in another way too."""
    powers, readers = defaultdict[str, float](float), defaultdict[str, set[str]](set)
    for key, fitted in posterior.blocks.items():
        for feature, parent, weight in zip(
            fitted.block.features, fitted.block.parents, posterior.weights[key], strict=True
        ):
            if weight:
                powers[feature.key] += np.nan if parent or fitted.block.damped else weight
                for source in feature.sources:
                    readers[source].add(feature.key)
    return {
        key: powers[key] if all(readers[source] <= {key} for source in feature.sources) else np.nan
        for key, feature in posterior.schema.by_key.items()
    }


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def _calibrated(means: Floats, powers: Floats, log_shares: Floats) -> Floats:
    """The ratio of the probabilities to their power. The first row of `means` is the class in question."""
    logs = np.log(means**powers)
    ratios = np.exp(_log_ratio(logs[0], np.logaddexp.reduce(logs[1:] + log_shares) - np.logaddexp.reduce(log_shares)))
    return np.where(np.isnan(powers), np.nan, ratios)


def _sides(classes: Classes, label: Any, against: Any) -> tuple[int, list[int]]:
    def position(label: Any) -> int:
        if is_list(label) or plain(label) not in classes:
            raise InvalidValueError(f"{show(label)} is no class of this model. {suggest(label, classes)}")
        return classes.index(plain(label))

    chosen = position(label)
    if against is None:
        others = [other for other in range(len(classes)) if other != chosen]
    else:
        others = sorted({position(other) for other in (against if is_list(against) else [against])})
    if not others or chosen in others:
        raise InvalidValueError(f"A likelihood ratio compares {show(label)} with at least one other class, not itself.")
    return chosen, others


def _shares(posterior: Posterior, others: list[int], draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """How the other classes mix: the log of their shares, and draws of it."""
    prior = posterior.class_prior
    point, drawn = (
        prior.log_probability[others, None],
        np.broadcast_to(prior.draw(draws, rng)[0][others], (len(others), draws)),
    )
    if np.isinf(point).all():
        point, drawn = np.zeros_like(point), np.zeros_like(drawn)
    return point - np.logaddexp.reduce(point), drawn - np.logaddexp.reduce(drawn)


def _log_ratio(side: Floats, mixture: Floats) -> Floats:
    """A level that neither side allows is no evidence."""
    with np.errstate(invalid="ignore"):
        return np.where(side == mixture, 0, side - mixture).clip(-_LOG_OF_INFINITY, _LOG_OF_INFINITY)


def _ratios(
    alpha: Floats,
    beta: Floats,
    shares: Floats,
    drawn_shares: Floats,
    prob: float,
    seed: tuple[int, int],
) -> Floats:
    """The ratio and its bounds for each cell. The first row of `alpha` and `beta` is the class in question."""
    draws = drawn_shares.shape[1]
    # Most words have one of a few small counts, so equal Betas, and equal cells, are drawn once.
    betas, cell_of = np.unique(alpha + 1j * beta, axis=1, return_inverse=True)

    @np.errstate(divide="ignore", over="ignore")
    def of_chunk(cells: slice) -> Floats:
        rng = np.random.default_rng([*seed, cells.start])

        def drawn(of_class: Floats, log_share: Any, transform: Any) -> Floats:
            pairs, which = np.unique(of_class, return_inverse=True)
            return transform(log_beta(pairs.real, pairs.imag, draws, rng) + log_share)[which]

        chunk = betas[:, cells]
        means = np.log(chunk.real / (chunk.real + chunk.imag))
        point = _log_ratio(means[0], np.logaddexp.reduce(means[1:] + shares))
        mixture = sum(drawn(of_class, share, np.exp) for of_class, share in zip(chunk[1:], drawn_shares, strict=True))
        return np.exp([point, *bounds(_log_ratio(drawn(chunk[0], 0, np.asarray), np.log(mixture)), point, prob)])

    return np.hstack(for_slices(of_chunk, betas.shape[1], max(1, 2**21 // draws)))[:, cell_of.ravel()]
