"""The methods that lead to ArviZ and NumPyro, which load only when one of them is called."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnb import arguments
from bayesnb.data.labels import as_rows
from bayesnb.errors import InvalidValueError
from bayesnb.estimators.state import State
from bayesnb.posterior.training import Training

if TYPE_CHECKING:
    from bayesnb.inference.check import McmcCheck


class Bridges(State):
    """The ArviZ export, the NumPyro program and the MCMC check.

    All three describe the generative model, whatever `predictive` and `calibration` are.
    """

    def to_arviz(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        only: Any = None,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
    ) -> Any:
        """Exact, independent draws from the posterior, for ArviZ.

        The variables are `prevalence` and `<column>_probability`, `_mean`, `_variance` or `_rate`, along the dimensions
        `label` and `<column>_level`. A child has its parent's dimension too.

        Parameters
        ----------
        X, y, sample_weight : optional
            The training rows. They add `observed_data` and `log_likelihood`, whose variable `y` is
            log P(label | row, θ), for `az.loo` and `az.compare`. A row of weight 2 stands there twice.
        only : column or list of columns, optional
            By name or position. The result is that of a model of these columns alone, `log_likelihood` included.
        draws, chains : int, default 1000 and 4
            The shape of the posterior group. The chains only give ArviZ the shape that it expects.
        seed : int, default 0
            The same seed gives the same draws.

        Returns
        -------
        xarray.DataTree, or InferenceData under ArviZ 0.x
            With a `prior` group too, if every prior is proper.
        """
        from bayesnb.inference.export import export
        from bayesnb.inference.generative import generative

        model = generative(self._posterior, only, "to_arviz")
        if (X is None) != (y is None) or (X is None and sample_weight is not None):
            raise InvalidValueError("to_arviz needs both X and y for a log likelihood. Pass both, or neither.")
        shape = arguments.draw_count(draws), arguments.whole("chains", chains, least=1)
        rng = np.random.default_rng(arguments.whole("seed", seed))
        return export(model, None if X is None else self._labelled(X, y, sample_weight), *shape, rng)

    def to_numpyro(self, *, only: Any = None) -> Callable[..., dict[str, Any]]:
        """The same model as a NumPyro program, to extend past conjugacy.

        Its sample sites are the variables of `to_arviz`, in the columns' own units. It keeps this model's priors,
        levels and parents, and none of its statistics.

        Parameters
        ----------
        only : column or list of columns, optional
            As in `to_arviz`.

        Returns
        -------
        function of (X, y, sample_weight=None)
            It takes a raw table as `fit` does, and returns the sampled parameters by name. Without `y` the class is
            summed out, and the site `proba` records each row's class probabilities.
        """
        from bayesnb.inference.program import as_function

        return as_function(self._posterior, only)

    def check_mcmc(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        query: Any = None,
        only: Any = None,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
        progress: bool = True,
    ) -> "McmcCheck":
        """Run NUTS on the priors and the raw rows, and compare its draws with the closed form.

        This checks the arithmetic, and that the model holds these rows. Whether it suits them is for `loo` to say.

        Parameters
        ----------
        X, y, sample_weight
            The rows that the model was fitted on. With others, the check disagrees.
        query : table, optional
            A few rows whose class probabilities are compared too. Each takes one more run of NUTS.
        only : column or list of columns, optional
            By name or position. The check is that of a model of these columns alone.
        draws, chains : int, default 1000 and 4
            The draws of each chain after its warm-up, and the number of chains.
        seed : int, default 0
            The same seed gives the same result.
        progress : bool, default True
            Whether to show a progress bar on standard error.

        Returns
        -------
        McmcCheck
        """
        from bayesnb.inference.check import check
        from bayesnb.inference.generative import generative
        from bayesnb.inference.nuts import Settings

        model = generative(self._posterior, only, "check_mcmc")
        shape = arguments.draw_count(draws, least=4), arguments.whole("chains", chains, least=1)
        settings = Settings(*shape, arguments.whole("seed", seed), progress)
        rows = self._labelled(X, y, sample_weight)
        return check(model, rows, rows.encoded.take(slice(0, 0)) if query is None else self._read(query)[1], settings)

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> Training:
        """Any labelled rows. That they aren't the training rows is for the MCMC check to find."""
        posterior = self._posterior
        table = self._table(X, posterior)
        rows = as_rows(table, y, sample_weight)
        self._refuse_no_rows(table, len(rows))
        return Training(posterior.schema.encode(rows.table), rows.class_codes(posterior.classes), rows.weights)
