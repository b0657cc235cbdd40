"""The posterior in ArviZ, the same model in NumPyro, and the check of one against the other."""

import warnings

with warnings.catch_warnings():
    # In a notebook without widgets, NumPyro warns about a progress bar that is never used here.
    warnings.filterwarnings("ignore", "IProgress not found")
    # ArviZ 1 loads NumPyro lazily. If `numpyro.distributions` is then imported before the package, `factor` breaks.
    from numpyro import distributions  # noqa: F401
