"""A tuned kernel: leave-one-out under the default Gaussian prior, for long tables without gaps or parents.

It spells out `auto_prior`, `gaussian.update` and `gaussian.log_predictive` for the case in which every class keeps some
spread. XLA would compute their shared parts several times over, and its logarithm isn't vectorised.
"""

import numpy as np
from jaxtyping import Float
from scipy import special

from bayesnb.conjugate.gaussian import Moments
from bayesnb.shapes import Floats, Joint, Labels
from bayesnb.threads import for_slices

_CACHED_CELLS = 2**14


def sum_left_out(statistics: Moments, values: Float[np.ndarray, "rows columns"], labels: Labels) -> Joint:
    """Each row's summed terms without it. NaN if it lacks a cell, or holds most of a class's spread."""
    counts, means, squares = map(np.asarray, statistics)
    counts, rows = counts[:, :1], counts[:, 0].sum()
    centre = (counts * means).sum(axis=0) / rows
    total = (squares + counts * (means - centre) ** 2).sum(axis=0)

    @np.errstate(all="ignore")
    def of_chunk(chunk: slice) -> Joint:
        x, label = values[chunk], labels[chunk]
        count, gap, overall_gap = counts[label] - 1, x - means[label], x - centre
        taken = gap**2 * ((count + 1) / count)
        log_within = np.log((squares.sum(axis=0) - taken) / (rows - len(counts) - 1))
        precision = (rows - 1) / (total - overall_gap**2 * (rows / (rows - 1)))
        prior_mean, left = centre - overall_gap / (rows - 1), squares[label] - taken

        def summed(count: Floats, mean: Floats, squares: Floats) -> Floats:
            shrinkage = (count - 1) / (count + 9)
            scale = np.exp(shrinkage * np.log(squares / (count - 1)) + (1 - shrinkage) * log_within)
            imagined = 0.01 * np.minimum(1, scale * precision)
            strength, gap = imagined + count, mean - prior_mean
            pull = imagined / strength * gap
            sharpness = strength / ((2 * scale + squares + count * pull * gap) * (strength + 1))
            terms = np.log(sharpness) - (count + 3) * np.log1p(sharpness * (x - mean + pull) ** 2)
            height = special.poch(1 + count[..., 0] / 2, 0.5) / np.sqrt(np.pi)
            return terms.sum(axis=-1) / 2 + x.shape[1] * np.log(height)

        found = np.array([summed(*of_class) for of_class in zip(counts, means, squares, strict=True)]).T
        found[np.arange(len(x)), label] = summed(count, means[label] - gap / count, left)
        found[(left < 1e-4 * squares[label]).any(axis=1)] = np.nan
        return found

    return np.concatenate(for_slices(of_chunk, len(labels), max(1, _CACHED_CELLS // values.shape[1])))
