"""New rows from the posterior predictive."""

from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesnb import limits
from bayesnb.data.labels import class_array
from bayesnb.data.schema import Schema
from bayesnb.posterior.model import Posterior


def simulate(posterior: Posterior, rows: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Independent rows and their labels, in the form of the table that the model was fitted on."""
    schema = posterior.schema
    width = len(schema.features if schema.form == "sparse" else schema.names)
    limits.refuse_above(limits.RESULT_NUMBERS // 2, rows * width, "The number of cells", "Sample fewer rows at a time.")
    labels = rng.choice(len(posterior.classes), rows, p=np.exp(posterior.class_prior.log_probability))
    members = posterior.generative_members
    member_of = rng.integers(len(members), size=rows)
    groups = [np.flatnonzero(member_of == number) for number in range(len(members))]
    drawn = [_cells(posterior, member, labels[group], rng) for member, group in zip(members, groups, strict=True)]
    back = np.argsort(np.concatenate(groups))
    columns = {}
    for key in drawn[0]:
        feature, parts = schema.by_key[key], [own[key] for own in drawn]
        whole = sparse.vstack(parts, format="csr") if feature.store == "sparse" else np.concatenate(parts)
        columns[feature.sources] = feature.decode(whole[back], rng)
    return _table(schema, columns, rows), class_array(posterior.classes)[labels]


def _cells(
    posterior: Posterior, member: tuple[str, ...], labels: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    """Each feature's encoded cells, with parents before their children."""
    families = [posterior.families[key] for key in member]
    factors = {feature.key: own.single(f) for own in families for f, feature in enumerate(own.block.features)}
    parents = {key: [own.key for own in family.block.parents if own and own.levels] for key, family in factors.items()}
    cells: dict[str, Any] = {}
    for key in TopologicalSorter(parents).static_order():
        slots = cells[parents[key][0]] + 1 if parents[key] else np.zeros_like(labels)
        cells[key] = factors[key].sample(labels, slots, posterior.tally.class_counts, rng)
    return cells


def _table(schema: Schema, columns: dict[tuple[str, ...], Any], rows: int) -> Any:
    """The columns in their first order. One that the model doesn't read is missing, or in a sparse matrix 0."""
    if schema.form == "sparse":
        read = [name for names in columns for name in names]
        positions = pd.Index(schema.names).get_indexer(read)
        parts = [
            own if sparse.issparse(own) else sparse.csr_array(own.astype(float)[:, None]) for own in columns.values()
        ]
        stacked = sparse.hstack(parts, format="coo")
        return sparse.csr_array((stacked.data, (stacked.row, positions[stacked.col])), shape=(rows, len(schema.names)))
    by_name: dict[str, Any] = {}
    for names, own in columns.items():
        by_name |= dict(zip(names, own.toarray().T if sparse.issparse(own) else [own], strict=True))
    frame = pd.DataFrame(by_name, index=pd.RangeIndex(rows)).infer_objects()
    if schema.form == "frame":
        return frame.reindex(columns=list(dict.fromkeys(schema.sources)))
    return frame.reindex(columns=schema.names).to_numpy()
