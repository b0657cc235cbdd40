"""The calibration weights as a table."""

import pandas as pd

from bayesnb.posterior.calibration import Calibration
from bayesnb.posterior.model import Posterior


def weights_table(posterior: Posterior, calibration: Calibration | None) -> pd.DataFrame:
    """One row a factor, indexed by its coefficient. AODE's members share a column's weight, and its row."""
    features, structure = posterior.schema.by_key, posterior.statistics.structure
    rows = {}
    for part in structure.parts:
        for key, parent in part.factors:
            if (feature := features[key]).store != "nothing" and (
                calibration is None or (part.name, key) in calibration.positions
            ):
                view = part.name if feature.variant in ("", part.name) else f"{part.name}, {feature.variant}"
                rows[part.name, key] = (
                    view,
                    feature.name,
                    None if parent is None or structure.members else features[parent].name,
                )
    table = pd.DataFrame(list(rows.values()), columns=["view", "column", "parent"], dtype=object)
    if calibration is None:
        return table.assign(weight=1.0, sd=0.0)
    table.index = pd.Index([calibration.positions[factor] for factor in rows], dtype=int)
    return table.assign(weight=calibration.estimate[table.index], sd=calibration.sd[table.index])
