"""The methods that lead to ArviZ and NumPyro, which load only when one of them is called."""

from bayesnb.estimators.state import State


class Bridges(State):
    """The ArviZ export, the NumPyro program and the MCMC check."""
