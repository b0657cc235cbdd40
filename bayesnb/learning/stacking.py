"""The views of `AutoNaiveBayes`: the plain families, binned numbers, and a tree of dependences."""

from dataclasses import replace

from bayesnb.columns import Binned
from bayesnb.data.bins import Bins
from bayesnb.data.schema import Schema
from bayesnb.learning.tree import learn_tree
from bayesnb.posterior.factors import PLAIN, Factor, Structure, View
from bayesnb.posterior.training import Training

_MOST_TREE_COLUMNS = 400
_MOST_TREE_LEVELS = 100  # A pair of wider columns has more cells than most tables have rows.


def with_variants(schema: Schema) -> Schema:
    """The schema with a binned reading of each measurement too."""
    binned = (
        Bins(feature.name, feature.sources, Binned(), declared=False, variant="binned")
        for feature in schema.stores["numbers"]
    )
    return replace(schema, features=(*schema.features, *binned))


def stacked_structure(schema: Schema, training: Training) -> Structure:
    """The three views, the plain one first. In the tree, each measurement is there both binned and as a leaf."""
    plain = tuple(Factor(feature.key) for feature in schema.features if not feature.variant)
    binned = tuple(Factor(feature.key) for feature in schema.features if feature.variant)
    linked = [feature for feature in schema.stores["codes"] if 1 < feature.width <= _MOST_TREE_LEVELS] + schema.stores[
        "numbers"
    ]
    parents = learn_tree(schema, training, linked) if len(linked) <= _MOST_TREE_COLUMNS else {}
    views = View(PLAIN, plain), View("binned", binned), View("tree", tuple(Factor(*link) for link in parents.items()))
    return Structure(tuple(view for view in views if view.factors))
