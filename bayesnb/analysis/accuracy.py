"""The share of rows whose likeliest class is their label, in parts that add up."""

import numpy as np

from bayesnb.data.labels import Rows, sorted_classes
from bayesnb.errors import InvalidValueError
from bayesnb.posterior.model import Posterior


def right_and_total(posterior: Posterior, rows: Rows) -> tuple[float, float]:
    """The weight of the rows that are predicted right, and of all. A label that is no class is a miss."""
    sorted_classes([posterior.classes[0], *rows.labels.values[:1]])  # Refuses '1' for 1, which would miss in silence.
    positions = {label: position for position, label in enumerate(posterior.classes)}
    truth = np.array([positions.get(label, -1) for label in rows.labels.values], dtype=int)[rows.labels.codes]
    likeliest = posterior.normalised(posterior.joint(posterior.schema.encode(rows.table))).argmax(axis=1)
    return float(rows.weights[likeliest == truth].sum()), float(rows.weights.sum())


def accuracy(parts: list[tuple[float, float]]) -> float:
    """The accuracy over all the parts."""
    right, total = np.sum(parts, axis=0)
    if not total:
        raise InvalidValueError("X has no row with a weight above zero. Give it at least one.")
    return float(right / total)
