"""Calibration curves: predicted probabilities against what happened."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnb import arguments
from bayesnb.analysis.bootstrap import proportion
from bayesnb.analysis.scores import Scores
from bayesnb.plots.canvas import COLOURS, MARKERS, axes, named_scores, percent
from bayesnb.plots.lettering import caption, short


def calibration(
    scores: Scores | Mapping[Any, Scores],
    label: Any = None,
    *,
    bins: int = 10,
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a class came true against the probability that it was given. Honest ones lie on the diagonal.

    Parameters
    ----------
    scores : Scores or dict
        What `loo` or `evaluate` returns, or ``{name: scores}`` to compare up to eight models.
    label : label, optional
        The class whose probability is judged. By default the second of two classes, or else each row's likeliest.
    bins : int, default 10
        The number of equal ranges of probability. Each that holds rows gets a dot, which grows with them.
    prob : float, default 0.9
        The mass of the Jeffreys interval around each observed frequency.
    ax : Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    Axes
    """
    models, prob = named_scores(scores, "calibration(model.loo(X, y))"), arguments.mass(prob)
    classes = next(iter(models.values())).classes
    label = classes[1] if label is None and len(classes) == 2 else label
    tables = [scored.reliability(bins, label=label) for scored in models.values()]
    losses = [f"{scored.log_loss:.3f}".replace("inf", "∞") for scored in models.values()]
    names = [f"{short(name)}\nlog loss {loss}" for name, loss in zip(models, losses, strict=True) if name is not None]

    ax = axes(ax, 4.4, legend=[line for name in names for line in name.splitlines()])
    ax.plot([0, 1], [0, 1], "--", color="0.5", linewidth=0.8)
    curves = []
    for table, colour, marker in zip(tables, COLOURS, MARKERS, strict=False):
        predicted, observed, share = table["predicted"], table["observed"], table["rows"] / table["rows"].sum()
        ax.vlines(predicted, *_jeffreys(table, prob), color=colour, linewidth=1, alpha=0.4)
        curves += ax.plot(predicted, observed, color=colour, linewidth=1, marker=marker, markersize=3)
        ax.scatter(predicted, observed, 9 + 150 * share, colour, marker=marker, linewidths=0, zorder=3, clip_on=False)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    caption(
        ax,
        x=f"Predicted P({'likeliest class' if label is None else short(label)})",
        y=f"Observed frequency, with {percent(prob)} interval",
        title="" if names else f"Log loss {losses[0]}",
        legend=list(zip(curves, names, strict=False)),
    )
    return ax


def _jeffreys(table: pd.DataFrame, prob: float) -> tuple[np.ndarray, np.ndarray]:
    hits = table["rows"] * table["observed"]
    _, lower, upper = np.transpose(
        [proportion(*counts, prob) for counts in zip(hits, table["rows"] - hits, strict=True)]
    )
    return lower, upper
