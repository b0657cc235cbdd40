"""Likelihood ratios: how much each level or word favours one class."""

from typing import Any

import numpy as np
import pandas as pd

from bayesnb import limits
from bayesnb.analysis.summary import cell_names
from bayesnb.arguments import is_list, plain
from bayesnb.errors import InvalidValueError, show, suggest
from bayesnb.families.dirichlet import DirichletFamily
from bayesnb.families.noise import log_beta
from bayesnb.posterior.intervals import bounds
from bayesnb.posterior.model import Posterior
from bayesnb.threads import for_slices

_COLUMNS = ["column", "level", "ratio", "lower", "upper"]
_LOG_OF_INFINITY = 1e4  # Finite, so that quantiles can interpolate it.


def likelihood_ratios(
    posterior: Posterior, label: Any, against: Any, prob: float, draws: int, seed: int
) -> pd.DataFrame:
    """P(level | label) / P(level | against), from each discrete feature's parent-free table."""
    limits.refuse_many_draws(draws, len(posterior.classes))
    own, others = _sides(posterior.classes, label, against)
    shares, drawn_shares = _shares(posterior, others, draws, np.random.default_rng(seed))
    frames, seen = [], set()
    for number, family in enumerate(posterior.families.values()):
        block = family.block
        fresh = np.array([feature.key not in seen for feature in block.features])
        seen |= {feature.key for feature in block.features}
        cells = np.flatnonzero((block.layout.slot == 0) & fresh[block.layout.factor])
        if isinstance(family, DirichletFamily) and len(cells):
            alpha, total = (table[:, family.reported][[own, *others]][:, cells] for table in family.posterior)
            numbers = _ratios(alpha, total, shares, drawn_shares, prob, (seed, number))
            column, level, _ = (names[cells] for names in cell_names(block))
            frames.append(
                pd.DataFrame(dict(zip(_COLUMNS, (column, pd.Series(level, dtype=object), *numbers), strict=True)))
            )
    if not frames:
        return pd.DataFrame(columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[2:], float))
    order = {feature.name: place for place, feature in enumerate(posterior.schema.features) if not feature.variant}
    return pd.concat(frames).sort_values("column", key=lambda names: names.map(order), kind="stable", ignore_index=True)


def _sides(classes: tuple[Any, ...], label: Any, against: Any) -> tuple[int, list[int]]:
    def position(label: Any) -> int:
        if is_list(label) or plain(label) not in classes:
            raise InvalidValueError(f"{show(label)} is no class of this model. {suggest(label, classes)}")
        return classes.index(plain(label))

    own = position(label)
    if against is None:
        others = [other for other in range(len(classes)) if other != own]
    else:
        others = sorted({position(other) for other in (against if is_list(against) else [against])})
    if not others or own in others:
        raise InvalidValueError(f"A likelihood ratio compares {show(label)} with at least one other class, not itself.")
    return own, others


def _shares(
    posterior: Posterior, others: list[int], draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """How the other classes mix: the log of their shares, and draws of it."""
    prior = posterior.class_prior
    point, drawn = (
        prior.log_probability[others, None],
        np.broadcast_to(prior.draw(draws, rng)[0][others], (len(others), draws)),
    )
    if np.isinf(point).all():
        point, drawn = np.zeros_like(point), np.zeros_like(drawn)
    return point - np.logaddexp.reduce(point), drawn - np.logaddexp.reduce(drawn)


def _log_ratio(own: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    """A level that neither side allows is no evidence."""
    with np.errstate(invalid="ignore"):
        return np.where(own == mixture, 0, own - mixture).clip(-_LOG_OF_INFINITY, _LOG_OF_INFINITY)


def _ratios(
    alpha: np.ndarray,
    total: np.ndarray,
    shares: np.ndarray,
    drawn_shares: np.ndarray,
    prob: float,
    seed: tuple[int, int],
) -> np.ndarray:
    """The ratio and its bounds for each cell. The first row of `alpha` and `total` is the class in question."""
    draws = drawn_shares.shape[1]
    # Most words have one of a few small counts, so equal Betas, and equal cells, are drawn once.
    betas, cell_of = np.unique(alpha + 1j * np.maximum(total - alpha, 0), axis=1, return_inverse=True)

    @np.errstate(divide="ignore", over="ignore")
    def of_chunk(cells: slice) -> np.ndarray:
        rng = np.random.default_rng([*seed, cells.start])

        def drawn(own: np.ndarray, log_share: Any, transform: Any) -> np.ndarray:
            pairs, which = np.unique(own, return_inverse=True)
            return transform(log_beta(pairs.real, pairs.imag, draws, rng) + log_share)[which]

        chunk = betas[:, cells]
        means = np.log(chunk.real / (chunk.real + chunk.imag))
        point = _log_ratio(means[0], np.logaddexp.reduce(means[1:] + shares))
        mixture = sum(drawn(own, share, np.exp) for own, share in zip(chunk[1:], drawn_shares, strict=True))
        return np.exp([point, *bounds(_log_ratio(drawn(chunk[0], 0, np.asarray), np.log(mixture)), point, prob)])

    return np.hstack(for_slices(of_chunk, betas.shape[1], max(1, 2**21 // draws)))[:, cell_of.ravel()]
