"""The variance that a sum of independent terms is judged by."""

from bayesnb.shapes import Floats


def guarded_variance(expected: Floats, observed: Floats) -> Floats:
    """A blend of the terms' expected and observed sums of squares.

    Against the expected alone, two rare values that meet by chance look decisive. Against this blend the sum's tails
    are no heavier than a Normal's, which matters when 20,000 checks push the threshold far out.
    """
    return (2 * expected + observed) / 3
