"""What the three methods refuse, before any sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import bayesnb as bnb

X = pd.DataFrame({"colour": list("aabb"), "size": [1.0, 2, 4, 8], "cats": [0, 1, 2, 3], "dogs": [3, 2, 1, 0]})
Y = [0, 0, 1, 1]
CALLS = {
    "to_arviz": lambda model, **options: model.to_arviz(X, Y, **options),
    "to_numpyro": lambda model, **options: model.to_numpyro(**options),
    "check_mcmc": lambda model, **options: model.check_mcmc(X, Y, **options),
}


@pytest.mark.parametrize("method", ["to_numpyro", "check_mcmc"])
@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"columns": {"size": bnb.Gaussian("reference")}}, "column 'size' is improper"),
        ({"gaussian_prior": "mle"}, "column 'size', 'cats', 'dogs' is improper"),
        ({"concentration": 0, "class_concentration": 1}, "column 'colour' is improper"),
        ({"class_concentration": 0}, "class prior is improper"),
    ],
)
def test_an_improper_prior_is_named(method, settings, named):
    with pytest.raises(bnb.InvalidValueError, match=f"{method} needs proper priors.*{named}"):
        CALLS[method](bnb.NaiveBayes(**settings).fit(X, Y))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_aode_and_an_unfitted_model(call):
    with pytest.raises(bnb.InvalidValueError, match="'aode' averages several"):
        call(bnb.NaiveBayes(dependence="aode").fit(X, Y))
    with pytest.raises(NotFittedError):
        call(bnb.NaiveBayes())


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("only", "message"),
    [("color", "Did you mean 'colour'"), (["size"], "dropped"), (["cats"], "vector 'counts'"), (9, "position 9")],
)
def test_only_must_name_columns_of_the_model(call, only, message):
    model = bnb.NaiveBayes(columns={"size": "drop", ("cats", "dogs"): bnb.Multinomial()}).fit(X, Y)
    with pytest.raises(bnb.InvalidValueError, match=message):
        call(model, only=only)


@pytest.mark.parametrize("method", ["to_arviz", "check_mcmc"])
@pytest.mark.parametrize("options", [{"draws": 0}, {"draws": 2.5}, {"chains": 0}, {"seed": -1}], ids=str)
def test_bad_arguments_are_named(method, options):
    with pytest.raises(bnb.BayesNBError, match=next(iter(options))):
        CALLS[method](bnb.NaiveBayes().fit(X, Y), **options)


def test_rows_need_labels():
    with pytest.raises(bnb.InvalidValueError, match="both X and y"):
        bnb.NaiveBayes().fit(X, Y).to_arviz(X)


def test_what_is_too_large_is_refused_with_advice():
    words, wide = sparse.eye_array(4, 30_000, format="csr"), np.random.default_rng(0).normal(size=(4, 101))
    vocabulary, plain = bnb.NaiveBayes().fit(words, Y), bnb.NaiveBayes().fit(X, Y)
    for call in (
        vocabulary.to_arviz,
        lambda: vocabulary.check_mcmc(words, Y),
        lambda: bnb.NaiveBayes().fit(wide, Y).check_mcmc(wide, Y),
        lambda: plain.to_arviz(X, Y, sample_weight=1e12),
        lambda: plain.check_mcmc(X, Y, chains=10**6),
    ):
        with pytest.raises(bnb.LimitError, match="only="):
            call()
    with pytest.raises(bnb.LimitError, match="query rows"):
        plain.check_mcmc(X, Y, query=pd.concat([X] * 30))
