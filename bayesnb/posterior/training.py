"""The training rows, when a method is given them again."""

from typing import NamedTuple

import numpy as np

from bayesnb.data.labels import Rows
from bayesnb.data.schema import Encoded, Schema
from bayesnb.errors import InvalidValueError
from bayesnb.families.base import LeftOut
from bayesnb.posterior.statistics import SufficientStatistics
from bayesnb.posterior.unseen import as_unseen
from bayesnb.shapes import Frequencies, Labels, Places


class Training(NamedTuple):
    """Encoded rows with their classes and weights."""

    encoded: Encoded
    labels: Labels
    weights: Frequencies

    def left_out(self, schema: Schema) -> tuple[Encoded, LeftOut]:
        """These rows, to be scored each by a model without it."""
        return as_unseen(schema, self.encoded, self.weights), LeftOut(*self, np.arange(len(self.labels)))

    def take(self, rows: Places) -> "Training":
        """The rows at these positions."""
        return Training(self.encoded.take(rows), self.labels[rows], self.weights[rows])

    def at_most(self, count: int, seed: int = 0) -> "Training":
        """These rows, or a fixed random sample of them if there are more than `count`."""
        if len(self.labels) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self.labels), count, replace=False)))


def are_learned(statistics: SufficientStatistics, training: Training) -> bool:
    """Whether these are the very rows behind some statistics."""
    again = statistics.summarised(*training)
    pairs = [(statistics.class_counts, again.class_counts)]
    pairs += [pair for key, held in statistics.tables.items() for pair in zip(held, again.tables[key], strict=True)]
    return all(np.allclose(held, found, rtol=1e-3, atol=1e-6 * np.abs(held).max(initial=0)) for held, found in pairs)


def recognise(statistics: SufficientStatistics, rows: Rows, method: str) -> Training:
    """Encode rows that must be the ones that were learned: with others, the answer would be silently wrong."""
    training = Training(
        statistics.schema.encode(rows.table, quiet=True), rows.class_codes(statistics.classes), rows.weights
    )
    if not are_learned(statistics, training):
        given, learned = rows.weights.sum(), statistics.class_counts.sum()
        weights = f" ({given:g} rows by weight, where it learned {learned:g})"
        raise InvalidValueError(
            f"{method} needs the rows that the model was fitted on, with their labels and weights, and these are "
            f"others{weights if not np.isclose(given, learned) else ''}. "
            "For rows that the model hasn't seen, use evaluate or predict_proba."
        )
    return training
