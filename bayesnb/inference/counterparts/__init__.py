"""One file a family: its prior and its likelihood in NumPyro, with no statistics and no update."""

from importlib import import_module

from bayesnb.data.features import Feature
from bayesnb.inference.counterparts.base import Counterpart


def counterpart_of(feature: Feature) -> type[Counterpart]:
    """The counterpart that has the name of a feature's family."""
    return import_module(f"{__name__}.{feature.family}").COUNTERPART
