"""The posterior: a tally with priors added. Every answer derives from its joint."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayesnb.data.schema import Encoded, Schema
from bayesnb.errors import warn
from bayesnb.families import family_of
from bayesnb.families.base import Family, LeftOut
from bayesnb.posterior.class_prior import ClassPrior
from bayesnb.posterior.tally import Tally
from bayesnb.priors import Priors
from bayesnb.threads import for_slices


@dataclass(frozen=True, eq=False)
class Posterior:
    """A fitted model. Its tables are computed when they are first needed, and then kept."""

    tally: Tally
    priors: Priors

    def __getstate__(self) -> dict[str, Any]:
        return {"tally": self.tally, "priors": self.priors}

    @property
    def schema(self) -> Schema:
        """How tables are read."""
        return self.tally.schema

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in order."""
        return self.tally.classes

    @property
    def plugin(self) -> bool:
        """Whether predictions use point estimates."""
        return self.priors.predictive == "plugin"

    @cached_property
    def class_prior(self) -> ClassPrior:
        """P(class)."""
        return ClassPrior(self.priors, self.classes, self.tally.class_counts[None])

    @cached_property
    def families(self) -> dict[str, Family]:
        """The posterior of each block that has any cell."""
        return {
            key: family_of(block).build(block, self.priors, self.classes, self.tally.statistics[key])
            for key, block in self.tally.plan.blocks.items()
            if block.layout.size
        }

    @cached_property
    def members(self) -> tuple[tuple[str, ...], ...]:
        """The blocks of each joint that is averaged. All but AODE have one."""
        views = self.tally.plan.views
        return views if self.tally.structure.averaged else (tuple(key for view in views for key in view),)

    @property
    def generative_members(self) -> tuple[tuple[str, ...], ...]:
        """The same for the generative model, which has one view of each column and no weights."""
        return self.members if self.tally.structure.averaged else self.tally.plan.views[:1]

    @property
    def generative(self) -> list[Family]:
        """The blocks of the generative model."""
        return [
            self.families[key] for key in dict.fromkeys(key for member in self.generative_members for key in member)
        ]

    def checked(self, *, complete: bool = True) -> "Posterior":
        """This posterior, if its priors suit its columns and classes. A stream need not be `complete` yet."""
        _ = self.class_prior.alpha
        for family in self.families.values():
            if complete:
                family.check()
        return self

    def member_joints(
        self, encoded: Encoded, *, plugin: bool, calibrated: bool = True, left_out: LeftOut | None = None
    ) -> Iterator[np.ndarray]:
        """Each member's log P(class) + Σ weight · log P(cell | class), of shape (rows, classes)."""
        prior = self.class_prior.log_probability if left_out is None else self.class_prior.without_rows(left_out)
        for member in self.members if calibrated else self.generative_members:
            joint = None
            for family in map(self.families.__getitem__, member):
                weights = family.block.weights if calibrated else np.ones_like(family.block.weights)
                terms = family.score(family.block.cells(encoded), weights, plugin, left_out)
                joint = np.add(terms, prior if joint is None else joint, out=terms)
            yield np.zeros((encoded.rows, 1)) + prior if joint is None else joint

    def joint(self, encoded: Encoded, *, calibrated: bool = True, left_out: LeftOut | None = None) -> np.ndarray:
        """The log joint, of shape (rows, classes)."""
        joints = self.member_joints(encoded, plugin=self.plugin, calibrated=calibrated, left_out=left_out)
        total = reduce(np.logaddexp, joints)
        return total if len(self.members) == 1 else total - np.log(len(self.members))

    def normalised(self, joint: np.ndarray, *, log: bool = False, quiet: bool = False) -> np.ndarray:
        """Turn a joint into class probabilities, in place. A row that every class rules out gets the class prior."""

        def normalise(rows: slice) -> np.ndarray:
            by_class = joint[rows].T.copy()  # NumPy reduces a long axis much faster than many short ones.
            best = by_class.max(axis=0)
            ruled_out = np.flatnonzero(best == -np.inf)
            if len(ruled_out):
                by_class[:, ruled_out], best[ruled_out] = self.class_prior.log_probability[:, None], 0
            by_class -= best
            shares = np.exp(by_class)
            total = shares.sum(axis=0)
            joint[rows] = (by_class - np.log(total) if log else np.divide(shares, total, out=shares)).T
            return ruled_out + rows.start

        ruled_out = np.concatenate(for_slices(normalise, len(joint), max(256, 2**16 // joint.shape[1])))
        if len(ruled_out) and not quiet:
            warn(
                f"Every class rules out {len(ruled_out)} row(s), the first being row {ruled_out[0]}, so they get the "
                "class prior. A concentration of 0 gives probability 0 to whatever a class never showed: raise it."
            )
        return joint

    @cached_property
    def improper(self) -> list[str]:
        """The priors of the generative model that are improper, as a message names them."""
        names = ["the class prior"] * self.class_prior.improper
        for family in self.generative:
            factors = np.unique(family.block.layout.factor[family.improper])
            names += [f"column {family.block.features[factor].name!r}" for factor in factors]
        return list(dict.fromkeys(names))

    @cached_property
    def log_evidence(self) -> float | None:
        """The log marginal likelihood of the training rows and labels. For AODE, the members are equally likely."""
        if self.improper:
            return None
        members = [sum(self.families[key].log_evidence() for key in member) for member in self.generative_members]
        return float(self.class_prior.log_evidence() + logsumexp(members, b=1 / len(members)))
