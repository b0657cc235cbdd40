"""One file a family: what a model needs of it beyond the conjugate formulas."""

from functools import cache
from importlib import import_module

from bayesnb.families.base import Family
from bayesnb.families.block import Block


def family_of(block: Block) -> Family:
    """The family that a block's declarations name."""
    return _named(block.features[0].family)


@cache
def _named(name: str) -> Family:
    return import_module(f"{__name__}.{name}").FAMILY
