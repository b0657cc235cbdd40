"""The training rows as a model that hadn't seen them would score them: what settings are chosen by."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bayesnb.data.schema import Encoded
from bayesnb.families.base import LeftOut
from bayesnb.families.block import Block
from bayesnb.posterior.damping import damped
from bayesnb.posterior.factors import Structure
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.statistics import SufficientStatistics
from bayesnb.posterior.training import Training
from bayesnb.priors import Priors
from bayesnb.shapes import Floats, Places, Terms

_MOST_TERMS, _MOST_ROWS, _LEAST_ROWS = 2**24, 200_000, 500
_FOLDS = 5

TreeChooser = Callable[[Training], Structure]  # The structure that some rows would choose, with its tree last.


class Scored(NamedTuple):
    """Some of the rows, and the statistics of all the rows under the views that score them."""

    rows: Places
    statistics: SufficientStatistics


@dataclass(frozen=True)
class LeaveOneOut:
    """A bounded number of rows, at their own class frequencies: weights would fight a given class prior.

    Leaving a row out of the statistics doesn't take it out of a tree, whose links were picked because they suit the
    labels. On a short, wide table that alone makes noise look decisive. So each row is scored under another tree.
    """

    training: Training
    unseen: Encoded  # Each row as a model without it would read it.
    left_out: LeftOut | None
    structure: Structure
    priors: Priors
    parts: tuple[Scored, ...]  # Together they score each row once under each view.

    @classmethod
    def of(
        cls, posterior: Posterior, training: Training, tree_of: TreeChooser | None, *, every_row: bool = False
    ) -> Self:
        """Prepare the rows, or a sample of them if they are many."""
        structure = posterior.statistics.structure
        terms = sum(len(part.factors) for part in structure.parts) * len(posterior.classes)
        sample = (
            training if every_row else training.at_most(int(np.clip(_MOST_TERMS // terms, _LEAST_ROWS, _MOST_ROWS)))
        )
        whole = posterior.statistics if sample is training else posterior.statistics.summarised(*sample)
        parts = [] if tree_of is None else list(_folds(whole, sample, tree_of))
        others = replace(whole, structure=Structure(structure.views[:-1])) if parts else whole
        if others.structure.parts:
            parts.append(Scored(np.arange(len(sample.labels)), others))
        return cls(
            sample, *sample.left_out(whole.schema), structure, replace(posterior.priors, class_prior=None), tuple(parts)
        )

    @classmethod
    def of_new_rows(cls, posterior: Posterior, rows: Training) -> Self:
        """Rows that the model hasn't seen need no leaving out."""
        statistics, priors = posterior.statistics, replace(posterior.priors, class_prior=None)
        return cls(
            rows, rows.encoded, None, statistics.structure, priors, (Scored(np.arange(len(rows.labels)), statistics),)
        )

    def with_concentration(self, concentration: float) -> Self:
        """The same rows under another λ."""
        return replace(self, priors=replace(self.priors, concentration=concentration))

    def _take(self, rows: Places) -> tuple[Encoded, LeftOut | None]:
        return (
            (self.unseen, self.left_out)
            if len(rows) == self.unseen.rows
            else (self.unseen.take(rows), self.left_out and self.left_out.take(rows))
        )

    @property
    def log_prior(self) -> Floats:
        """The log probability of each member and class, of shape (members, classes, rows or 1)."""
        posterior = Posterior(self.parts[-1].statistics, self.priors)
        of_members = (
            posterior.likelihood.mixture.log_prior(self.unseen) if posterior.likelihood.mixture else np.zeros((1, 1))
        )
        return of_members[:, None] + posterior.class_prior.log_probability[:, None]

    def log_probabilities(self) -> Floats:
        """Each row's log probability of its own class, in a model of one view."""
        labels = self.training.labels
        found = np.empty(len(labels))
        for rows, statistics in self.parts:
            logs = Posterior(statistics, self.priors).log_proba_left_out(*self._take(rows))
            found[rows] = logs[np.arange(len(rows)), labels[rows]]
        return found

    def terms(self) -> Iterator[tuple[Block, int | None, Places, Terms]]:
        """Each block's terms for some rows, with the number of the member that it is in, if any."""
        for rows, statistics in self.parts:
            posterior, (encoded, left_out) = Posterior(statistics, self.priors), self._take(rows)
            members = {key: number for number, keys in enumerate(statistics.plan.members) for key in keys}
            for key, fitted in posterior.blocks.items():
                terms = fitted.family.terms(fitted, fitted.block.cells(encoded), posterior.plugin, left_out)
                yield fitted.block, members.get(key), rows, damped(terms) if fitted.block.damped else terms


def _folds(whole: SufficientStatistics, training: Training, tree_of: TreeChooser) -> Iterator[Scored]:
    """Folds go by a row's levels and not its position, so that neither order nor repeats against weights matter."""
    if not any(factor.parent for factor in whole.structure.views[-1].factors):
        return
    fold_of = np.unique(training.encoded.codes, axis=0, return_inverse=True)[1] % _FOLDS
    if not fold_of.any():
        return
    trees: dict[Structure, list[int]] = {}
    cells = training._replace(encoded=training.encoded._replace(vectors={}, dense={}))  # A tree reads no vector.
    for fold in np.unique(fold_of):
        others = cells.take(np.flatnonzero(fold_of != fold))
        trees.setdefault(Structure(tree_of(others).views[-1:]), []).append(fold)
    for structure, folds in trees.items():
        yield Scored(np.flatnonzero(np.isin(fold_of, folds)), replace(whole, structure=structure).summarised(*training))
