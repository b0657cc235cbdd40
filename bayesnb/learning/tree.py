"""Tree-augmented naive Bayes: the maximum spanning tree of conditional mutual information."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import xlogy

from bayesnb import limits
from bayesnb.data.bins import quantile_cuts
from bayesnb.data.features import Feature
from bayesnb.data.schema import Schema
from bayesnb.posterior.training import Training

_MOST_PAIRS = 2 * 10**9  # Of cells within rows: past this the tree is learned from a sample.


def learn_tree(schema: Schema, training: Training, features: list[Feature]) -> dict[str, str]:
    """Each feature's parent. The first discrete one is the root, and a measurement hangs from its closest one."""
    discrete = [feature for feature in features if feature.store == "codes"]
    measured = [feature for feature in features if feature.store == "numbers"]
    both = discrete + measured
    limits.refuse_above(
        limits.TREE_COLUMNS, len(both), "The number of columns in the tree", "Drop some, or name the parents."
    )
    if not discrete:
        return {}
    training = training.at_most(_MOST_PAIRS // len(both) ** 2)
    information = conditional_information(np.column_stack([_codes(schema, node, training) for node in both]), training)
    # Rounded, so that equal information ties however the rows were ordered. SciPy reads a weight of 0 as no edge.
    information = information.round(10)[:, : len(discrete)]
    tree = csgraph.minimum_spanning_tree(np.triu(1 + information.max() - information[: len(discrete)], 1))
    # A measurement's own bins would tell everything about it.
    others = np.array([[child.name != parent.name for parent in discrete] for child in both])
    closest = np.where(others.any(axis=1), np.where(others, information, -np.inf).argmax(axis=1), -1)
    parents = [*csgraph.breadth_first_order(tree, 0, directed=False)[1], *closest[len(discrete) :]]
    return {child.key: discrete[parent].key for child, parent in zip(both, parents, strict=True) if parent >= 0}


def _codes(schema: Schema, feature: Feature, training: Training) -> np.ndarray:
    if feature.store == "codes":
        return training.encoded.codes[:, schema.places[feature.key]]
    values = training.encoded.numbers[:, schema.places[feature.key]]
    present = ~np.isnan(values)
    cuts = quantile_cuts(values[present], training.weights[present]) if present.any() else ()
    return np.where(present, np.searchsorted(cuts, values, side="right"), -1)


def conditional_information(codes: np.ndarray, training: Training) -> np.ndarray:
    """I(column; column | class) for all pairs at once, each from the rows that hold both cells."""
    widths = codes.max(axis=0).astype(np.int64) + 1
    rows, columns = np.nonzero(codes >= 0)
    levels = (np.cumsum(widths) - widths)[columns] + codes[rows, columns]
    one_hot = sparse.csr_array((np.ones(len(rows)), (rows, levels)), shape=(len(codes), widths.sum()))
    owner = sparse.eye_array(len(widths), format="csr")[np.repeat(np.arange(len(widths)), widths)]

    def n_log_n(counts: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array((xlogy(counts.data, counts.data), counts.indices, counts.indptr), shape=counts.shape)

    total = np.zeros((len(widths), len(widths)))
    for label in np.unique(training.labels):
        of_class = training.labels == label
        pairs = sparse.csr_array(one_hot[of_class].T @ (one_hot[of_class] * training.weights[of_class, None]))
        margins = pairs @ owner
        sides = (owner.T @ n_log_n(margins)).toarray()
        total += (
            (owner.T @ n_log_n(pairs) @ owner + n_log_n(sparse.csr_array(owner.T @ margins))).toarray()
            - sides
            - sides.T
        )
    return total / training.weights.sum()
