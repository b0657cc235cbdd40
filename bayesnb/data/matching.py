"""Which column of a table stands for each column of a model."""

from dataclasses import replace
from difflib import get_close_matches

from bayesnb.data.table import Table, numbered_names
from bayesnb.errors import InvalidValueError, show_all, suggest, warn

_MOST_COMPARED = 100  # Keys, in the search for a misspelt one.


def matched(table: Table, names: tuple[str, ...], needed: tuple[str, ...], named: bool, model: str) -> Table:
    """The table under a model's column names: by name, unless one side only numbers its columns."""
    if table.names is names or table.names == names:
        return table
    lacking = [name for name in needed if name not in table.positions]
    if not lacking and table.index is not None:
        return table
    if len(table.names) == 1 and not table.named and table.index is not None and set(needed) <= set(table.index):
        raise InvalidValueError("X is one row as a Series. Pass it as a table: X.iloc[[row]], or row.to_frame().T.")
    if _goes_by_name(table, names, named):
        if table.records:
            return _with_missing(table, lacking, names)
        others = [name for name in table.names if name not in needed]
        advice = suggest(lacking[0], others) if others else "Add it, with missing cells if it is unknown."
        raise InvalidValueError(f"X lacks the column {show_all(lacking)}, which the model was fitted on. {advice}")
    if len(table.names) != len(names):
        raise InvalidValueError(
            f"X has {len(table.names)} features, but {model} is expecting {len(names)} features as input. "
            f"Give the columns that it was fitted on, in order: {show_all(names)}."
        )
    return replace(table, names=names, memo={})


def _goes_by_name(table: Table, names: tuple[str, ...], named: bool) -> bool:
    """Whether matching by position would go against what the labels of the columns say."""
    if table.index is None:
        return False
    labelled = _are_labels(names, named), _are_labels(table.names, table.named)
    if set(table.names).isdisjoint(names):
        return (all(labelled) and named == table.named) or (table.records and not table.names)
    return any(labelled) or table.records


def _with_missing(table: Table, lacking: list[str], known: tuple[str, ...]) -> Table:
    """These records with missing cells under the keys that none of them has."""
    strays = sorted(set(table.names).difference(known))
    spellings = [name.casefold() for name in lacking[:_MOST_COMPARED]]
    alike = (name for name in strays[:_MOST_COMPARED] if get_close_matches(name.casefold(), spellings, cutoff=0.8))
    if stray := next(alike, None):
        warn(f"X has the key {stray!r}, which the model doesn't know, and ignores. {suggest(stray, lacking)}")
    elif strays and len(strays) == len(table.names):
        warn(f"X has none of the keys that the model knows, {show_all(known)}, so all its cells are missing.")
    names = (*table.names, *lacking)
    return replace(
        table, source=table.source.set_axis(table.names, axis=1).reindex(columns=names), names=names, memo={}
    )


def _are_labels(names: tuple[str, ...], named: bool) -> bool:
    """Whether somebody chose these names. Those of an array, a Series or a frame without a header say nothing."""
    if named:
        return True
    if len(names) == 1:
        return names[0].lstrip("-").replace(".", "").isdigit() and names != ("0",)
    return names not in (numbered_names(len(names)), tuple(map(str, range(len(names)))))
