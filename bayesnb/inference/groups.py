"""Draws as groups of labelled arrays, in the container that the installed ArviZ takes."""

from collections.abc import Mapping
from functools import cache, wraps
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from bayesnb.inference.generative import PREVALENCE, Generative


def of_draws(
    tables: dict[str, np.ndarray], dims: Mapping[str, tuple[str, ...]], coordinates: dict[str, np.ndarray]
) -> xr.Dataset:
    """A group of tables whose first two axes are chain and draw."""
    chains, draws = next(iter(tables.values())).shape[:2]
    used = {dim: coordinates[dim] for name in tables for dim in dims[name]}
    return xr.Dataset(
        {name: (("chain", "draw", *dims[name]), table) for name, table in tables.items()},
        coords={"chain": np.arange(chains), "draw": np.arange(draws), **used},
        attrs={"inference_library": "bayesnb", "inference_library_version": version("bayesnb")},
    )


def of_parameters(model: Generative, tables: dict[str, np.ndarray]) -> xr.Dataset:
    """A group of the model's variables, in their order."""
    dims = model.dims
    return of_draws({name: tables[name] for name in dims}, dims, model.coordinates)


def flattened(model: Generative, group: xr.Dataset) -> dict[str, np.ndarray]:
    """Each variable's draws along one axis. The class probabilities are there even if they are certain."""
    tables = {name: group[name].to_numpy().reshape(-1, *group[name].shape[2:]) for name in model.dims}
    certain = np.exp(model.posterior.class_prior.log_probability)
    return {PREVALENCE: np.tile(certain, (group.sizes["chain"] * group.sizes["draw"], 1))} | tables


def for_arviz(groups: dict[str, xr.Dataset]) -> Any:
    """A DataTree for ArviZ 1, and an InferenceData for ArviZ 0."""
    tree = xr.DataTree.from_dict(groups)
    if version("arviz").startswith("0."):
        return import_module("arviz").from_datatree(tree)
    _let_summary_take_label()
    return tree


@cache
def _let_summary_take_label() -> None:
    """ArviZ 1's `summary` stacks variables along a new dimension, "label", and fails if the data have one already.

    This moves the data's own out of the way. It changes only calls that would have raised an error.
    """
    reorg: Any = import_module("arviz_base.reorg")
    stack = reorg.dataset_to_dataarray

    @wraps(stack)
    def without_clash(ds: Any, *arguments: Any, **options: Any) -> Any:
        clashes = options.get("new_dim") == "label" and "label" in ds.dims
        return stack(ds.rename(label="label_") if clashes else ds, *arguments, **options)

    reorg.dataset_to_dataarray = without_clash
