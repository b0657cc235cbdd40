"""The model at work: finding one class, where it is rarer or commoner than in the table, and at a cost."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesnb import Scores
from bayesnb.analysis.bootstrap import DRAWS, JEFFREYS, Estimate, dirichlet, from_draws
from bayesnb.report.study import PROB, Study

_THRESHOLDS = 40
_REACHES = (0.04, 0.2, 0.4, 0.8)  # The ends of the decision curve's axis, each with round quarters.
_PAST_PREVALENCE = 5


class Use(NamedTuple):
    """What the reader said about where the model will work."""

    positive: Hashable = None
    prevalence: Mapping[Any, float] | None = None  # Of every class.
    loss: pd.DataFrame | None = None  # Actions by classes.


class Benefit(NamedTuple):
    """One point of a decision curve."""

    threshold: float
    model: Estimate
    treat_all: float


@dataclass(frozen=True)
class Finding:
    """One class against the rest."""

    label: Hashable
    prevalence: float
    metrics: dict[str, Estimate]
    curve: pd.DataFrame
    band: pd.DataFrame
    benefits: list[Benefit]

    @property
    def clear_gain(self) -> tuple[float, float] | None:
        """The longest stretch of thresholds at which the model clearly beats treating all and treating none."""
        longest, stretch = list[float](), list[float]()
        for point in self.benefits:
            stretch = [*stretch, point.threshold] if point.model.lower > max(point.treat_all, 0) else []
            longest = max(longest, stretch, key=len)
        return (longest[0], longest[-1]) if len(longest) > 1 else None


@dataclass(frozen=True)
class Costs:
    """What following the model would have cost, against the best action for all rows alike."""

    model: Estimate
    blind: Estimate
    blind_action: Hashable
    saving: Estimate
    chosen: dict[Hashable, float]  # The share of the rows that gets each action.


def measures(scores: Scores, use: Use) -> dict[str, Estimate]:
    """The metrics of the class to find, at its prevalence."""
    prevalence = use.prevalence[use.positive] if use.prevalence else None
    table = scores.metrics(use.positive, prevalence=prevalence, prob=PROB)
    return {name: Estimate(*numbers) for name, *numbers in table.itertuples()}


def find_class(study: Study, use: Use) -> Finding:
    """How well the model finds one class."""
    scores, rows = study.judged, _Population(study, use)
    metrics, place = measures(scores, use), scores.classes.tolist().index(use.positive)
    prevalence, is_positive = rows.shares[place], np.arange(len(rows.shares)) == place
    reach = next((end for end in _REACHES if end >= _PAST_PREVALENCE * prevalence), _REACHES[-1])
    benefits = []
    for threshold in np.linspace(0, reach, _THRESHOLDS + 1)[1:]:
        worth = np.where(is_positive, 1, -threshold / (1 - threshold))
        gain = rows.mean((rows.proba[:, place] >= threshold) * 1, np.array([0 * worth, worth]))
        benefits.append(Benefit(threshold, gain, float(rows.shares @ worth)))
    return Finding(use.positive, prevalence, metrics, *scores._roc(use.positive, PROB, 0), benefits)


def count_costs(study: Study, use: Use, loss: pd.DataFrame) -> Costs:
    """Give each tested row the action of least expected cost."""
    rows, table = _Population(study, use), loss[study.model.classes_.tolist()].to_numpy(dtype=float)
    chosen, blind = (rows.proba @ table.T).argmin(axis=1), int((table @ rows.shares).argmin())
    always = np.broadcast_to(table[blind], table.shape)
    used = rows.shares @ rows.action_shares(chosen, len(table))
    return Costs(
        rows.mean(chosen, table),
        rows.mean(chosen, always),
        loss.index[blind],
        rows.mean(chosen, always - table),
        dict(zip(loss.index, used, strict=True)),
    )


class _Population:
    """The tested rows, standing for a population in which the classes have the stated prevalence, if any."""

    def __init__(self, study: Study, use: Use) -> None:
        scores = study.judged
        self.truth, self.rows = scores.truth, np.bincount(scores.truth, minlength=len(scores.classes))
        self.proba, self.shares = scores.proba, self.rows / self.rows.sum()
        self.share_draws = dirichlet(self.rows + JEFFREYS * (self.rows > 0), DRAWS, np.random.default_rng(0))
        if use.prevalence:
            self.shares = np.array([use.prevalence[label] for label in scores.classes.tolist()])
            self.share_draws = self.shares[None]
            self.proba = softmax(scores.log_proba + np.log(self.shares) - study.model.class_log_prior_, axis=1)

    def action_shares(self, actions: np.ndarray, count: int) -> np.ndarray:
        """How each class's rows are divided among the actions."""
        pairs = np.bincount(self.truth * count + actions, minlength=len(self.rows) * count)
        return pairs.reshape(-1, count) / self.rows.clip(1)[:, None]

    def mean(self, actions: np.ndarray, worth: np.ndarray) -> Estimate:
        """The mean of worth[action, class]. Each class's rows tell only how that class is divided."""
        seen, rng = self.action_shares(actions, len(worth)), np.random.default_rng(1)
        counts = seen * self.rows[:, None] + 2 * JEFFREYS / worth.size
        drawn = np.transpose([dirichlet(row, DRAWS, rng) @ values for row, values in zip(counts, worth.T, strict=True)])
        return from_draws(self.shares @ (seen * worth.T).sum(axis=1), (self.share_draws * drawn).sum(axis=1), PROB)
