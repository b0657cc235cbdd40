"""What must hold of a model that comes from a file. Kernels trust their indices, so it is all checked."""

import math
from typing import Any

from bayesnb.arguments import distinct_values, number, whole
from bayesnb.columns import Binned, Column
from bayesnb.data.bins import Bins
from bayesnb.data.coordinates import Coordinates, Curve, Indicators, Length, Reading
from bayesnb.data.features import Feature, Flags
from bayesnb.data.levels import Growing
from bayesnb.data.measurements import Measurements
from bayesnb.data.readers import ONE_CELL, Undecided
from bayesnb.data.tokens import TOKENISATIONS
from bayesnb.data.training_file import TrainingFile
from bayesnb.data.vectors import Counts, DistinctWords, Presences, Words
from bayesnb.learning.dependence import refuse_cycles
from bayesnb.learning.recipe import declared_classes
from bayesnb.posterior.calibration import Calibration
from bayesnb.posterior.factors import Structure
from bayesnb.posterior.model import Posterior
from bayesnb.priors import Priors

_READERS = {
    *ONE_CELL.items(),
    ("vector", Counts),
    ("measurements", Measurements),
    ("flags", Presences),
    ("measurements", Coordinates),
    ("text", Words),
    ("text", DistinctWords),
    ("numbers", Undecided),
    ("bins", Undecided),
}


def require(condition: Any, otherwise: str) -> None:
    """Raise the reason why a file is damaged, unless `condition` holds."""
    if not condition:
        raise ValueError(otherwise)


def validate(posterior: Posterior) -> None:
    """Check everything but the statistics."""
    statistics, priors = posterior.statistics, posterior.priors
    schema, structure = statistics.schema, statistics.structure
    require(isinstance(priors, Priors) and priors.concentration != "auto", "its priors are unreadable")
    number("var_smoothing", getattr(priors.gaussian, "share", 0), least=0)
    require(declared_classes(statistics.classes) == statistics.classes, "its classes are out of order")
    require(all(type(flag) is bool for flag in (statistics.closed, schema.named)), "a flag is unreadable")
    require(schema.form in ("frame", "array", "sparse"), "its table is of no known form")
    require(_are_names(schema.names) and set(schema.sources) <= set(schema.names), "its columns are unreadable")
    require(schema.training_file is None or _can_be_followed(schema.training_file), "its flags are unreadable")
    for feature in schema.features:
        require(_is_sound(feature), f"column {feature.name!r} is unreadable")
    plain = {feature.name for feature in schema.features if not feature.variant}
    read = {name for key in plain for name in schema.by_key[key].sources}
    require(len(schema.by_key) == len(schema.features) and read == set(schema.sources), "a column repeats")
    for member in [view.factors for view in structure.members] or [()]:
        require(
            sorted(factor.feature for factor in (*structure.views[0].factors, *member)) == sorted(plain),
            "a column has no table",
        )
    for name, factors, needs, damped in structure.parts:
        require(type(damped) is bool, "a flag is unreadable")
        parents = dict(factors)
        require(isinstance(name, str) and len(parents) == len(factors), "a table repeats")
        require(needs is None or schema.by_key[needs].store == "codes", "a super-parent is not discrete")
        refuse_cycles({child: parent for child, parent in parents.items() if parent is not None})
    whole("The number of rows", statistics.rows or 0)
    if posterior.calibration is not None:
        _validate_calibration(posterior.calibration, structure)


def _validate_calibration(calibration: Calibration, structure: Structure) -> None:
    count = len(calibration.estimate) - len(set(calibration.classes))
    positions = [
        whole("A position", calibration.positions[part.name, key])
        for part in structure.parts
        for key, _ in part.factors
    ]
    require(calibration.estimate.ndim == 1 and max(positions) < count, "a weight is missing")
    require((calibration.estimate[:count] >= 0).all(), "a weight is negative")
    require((abs(calibration.estimate) < 1e6).all() and (abs(calibration.root) < 1e6).all(), "a weight is too large")


def _are_names(names: Any) -> bool:
    return isinstance(names, tuple) and set(map(type, names)) == {str} and len(set(names)) == len(names)


def _can_be_followed(file: TrainingFile) -> bool:
    "".encode(file.encoding or "utf-8")
    lists = (file.missing, file.not_missing, file.columns)
    return (
        all(isinstance(words, tuple) and set(map(type, words)) <= {str} for words in lists)
        and file.separator in ("", *(set(map(chr, range(128))) - set('"\r\n')))
        and file.decimal in (None, ".", ",")
        and file.target in file.columns
    )


def _can_be_read(reading: Reading) -> bool:
    def are_finite(*numbers: float) -> bool:
        return all(type(value) is float and math.isfinite(value) for value in numbers)

    if isinstance(reading, Curve):
        return 0 < len(reading.knots) == len(reading.heights) and are_finite(*reading.knots, *reading.heights)
    if isinstance(reading, Length):
        return (
            isinstance(reading.feature, Words)
            and _is_sound(reading.feature)
            and are_finite(reading.mean, reading.sd)
            and reading.sd > 0
        )
    return (
        isinstance(reading, Indicators)
        and (reading.feature.store == "codes" or isinstance(reading.feature, Words))
        and _is_sound(reading.feature)
        and len(reading.shares) >= reading.width
        and are_finite(*reading.shares)
    )


def _is_sound(feature: Feature) -> bool:
    if not (isinstance(feature.column, Column) and (feature.column.reads, type(feature)) in _READERS):
        return False
    if not (_are_names(feature.sources) and isinstance(feature.name, str) and isinstance(feature.variant, str)):
        return False
    if isinstance(feature, Coordinates):
        levels = tuple(reading.name for reading in feature.readings for _ in range(reading.width))
        return (
            all(map(_can_be_read, feature.readings))
            and feature.levels == levels
            and set(levels) == set(feature.sources)
        )
    if isinstance(feature, Counts | Presences | Measurements):
        return feature.levels == feature.sources
    if feature.sources != (feature.name,) or not isinstance(feature.levels, tuple):
        return False
    if isinstance(feature, Bins):
        waiting = not feature.levels and not feature.cuts
        return feature.cuts == Binned(feature.cuts).cuts and (waiting or len(feature.levels) == len(feature.cuts) + 1)
    if isinstance(feature, Words):
        for count in (feature.documents, *(feature.frequencies or {}).values()):
            number("A word's frequency", count, least=0)
        return feature.tokenisation in TOKENISATIONS and (not feature.levels or _are_names(feature.levels))
    if isinstance(feature, Growing):
        return not feature.levels or bool(distinct_values("levels", feature.levels))
    return feature.levels == ((False, True) if isinstance(feature, Flags) else ())
