"""One file a family: its prior and its likelihood in NumPyro, with no statistics and no update."""

from importlib import import_module

from bayesnb.data.features import Feature
from bayesnb.inference.numpyro_models.base import NumPyroModel


def numpyro_model_of(feature: Feature) -> type[NumPyroModel]:
    """The NumPyro model that has the name of a feature's family."""
    return import_module(f"{__name__}.{feature.family}").MODEL.of(feature)
