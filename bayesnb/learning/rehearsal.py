"""The training rows as a model that hadn't seen them would score them: what settings are chosen by."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bayesnb.posterior.model import Posterior
from bayesnb.posterior.structure import Structure
from bayesnb.posterior.tally import Tally
from bayesnb.posterior.training import Training
from bayesnb.priors import Priors

_MOST_TERMS, _MOST_ROWS, _LEAST_ROWS = 2**24, 200_000, 500
_FOLDS = 5


class Fold(NamedTuple):
    """Some rows, and the tally of all the rows under a tree that was chosen without them."""

    rows: np.ndarray | slice
    tally: Tally


@dataclass(frozen=True)
class Rehearsal:
    """A bounded number of rows, at their own class frequencies: weights would fight a given class prior.

    Leaving a row out of the statistics doesn't take it out of a tree, whose links were picked because they suit the
    labels. On a short, wide table that alone makes noise look decisive. So each row is scored under another tree.
    """

    training: Training
    tally: Tally
    priors: Priors
    folds: tuple[Fold, ...]  # They stand in for the last view. None are needed if no tree was learned.

    @classmethod
    def of(cls, posterior: Posterior, training: Training, tree_of: Callable[[Training], Structure] | None) -> Self:
        """Prepare the rows. `tree_of` gives the structure that some of them would choose."""
        terms = sum(map(len, posterior.tally.structure.views)) * len(posterior.classes)
        sample = training.at_most(int(np.clip(_MOST_TERMS // terms, _LEAST_ROWS, _MOST_ROWS)))
        tally = posterior.tally if sample is training else posterior.tally.counted(*sample)
        folds = () if tree_of is None else tuple(_folds(tally, sample, tree_of))
        return cls(sample, tally, replace(posterior.priors, class_prior=None), folds)

    def with_concentration(self, concentration: float) -> Self:
        """The same rows under another λ."""
        return replace(self, priors=replace(self.priors, concentration=concentration))

    @property
    def log_prior(self) -> np.ndarray:
        """The log probability of each class."""
        return Posterior(self.tally, self.priors).class_prior.log_probability

    def log_probabilities(self) -> np.ndarray:
        """Each row's log probability of its own class, in a model that has no more than one tree."""
        encoded, labels, _ = self.training
        found = np.empty(len(labels))
        for rows, tally in self.folds or [Fold(np.arange(len(labels)), self.tally)]:
            posterior = Posterior(tally, self.priors)
            joint = posterior.joint(encoded, left_out=self.training.left_out)
            found[rows] = posterior.normalised(joint, log=True, quiet=True)[rows, labels[rows]]
        return found

    def terms(self) -> Iterator[tuple[int, str, np.ndarray | slice, np.ndarray]]:
        """Each factor's log likelihoods: its view, its feature, some rows, and their terms (rows, classes)."""
        views = range(len(self.tally.structure.views))
        everything = Fold(slice(None), self.tally), views[:-1] if self.folds else views
        for (rows, tally), own_views in [everything, *((fold, views[-1:]) for fold in self.folds)]:
            posterior = Posterior(tally, self.priors)
            for view, keys in zip(own_views, tally.plan.views, strict=False):
                for family in map(posterior.families.__getitem__, keys):
                    cells = family.block.cells(self.training.encoded)
                    terms = family.score(cells, None, posterior.plugin, self.training.left_out)[rows]
                    for factor, feature in enumerate(family.block.features):
                        yield view, feature.key, rows, terms[:, factor]


def _folds(tally: Tally, training: Training, tree_of: Callable[[Training], Structure]) -> Iterator[Fold]:
    """Folds go by a row's levels and not its position, so that neither order nor repeats against weights matter."""
    if not any(factor.parent for factor in tally.structure.views[-1]):
        return
    fold_of = np.unique(training.encoded.codes, axis=0, return_inverse=True)[1] % _FOLDS
    if not fold_of.any():
        return
    trees: dict[Structure, list[int]] = {}
    for fold in np.unique(fold_of):
        others = training.take(np.flatnonzero(fold_of != fold))
        trees.setdefault(Structure(tree_of(others).views[-1:]), []).append(fold)
    for structure, folds in trees.items():
        yield Fold(np.flatnonzero(np.isin(fold_of, folds)), replace(tally, structure=structure).counted(*training))
