"""Bad input gets an error that says where and what, and leaves the model as it was."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

import bayesnb as bnb

X = pd.DataFrame(
    {
        "mass": [1.0, 2.0, 4.0, 6.0],
        "kind": ["u", "u", "v", "w"],
        "eggs": [0, 1, 3, 2],
        "note": ["a b", "a", "c", "b c"],
        "red": [1, 0, 2, 3],
        "blue": [4, 1, 0, 0],
        "size": [1.0, 2.0, 3.0, 4.0],
    }
)
Y = ["no", "no", "yes", "yes"]
COLUMNS = {
    "kind": bnb.Categorical(["u", "v", "w"]),
    "eggs": bnb.Poisson(),
    "note": bnb.Text(),
    ("red", "blue"): bnb.Multinomial(),
    "size": bnb.Binned([2.5]),
}


def fitted(**params):
    return bnb.NaiveBayes(**{"columns": COLUMNS} | params).fit(X, Y)


def with_cell(column, value):
    changed = X.astype({column: object})
    changed.loc[2, column] = value
    return changed


def assert_refused(call, phrases, kind=ValueError, model=None):
    model = model or fitted()
    before = model.predict_joint_log_proba(X), model.summary()
    with pytest.raises(bnb.BayesNBError) as caught:
        call(model)
    assert isinstance(caught.value, kind)
    assert [phrase for phrase in phrases if phrase not in str(caught.value)] == [], caught.value
    assert_array_equal(model.predict_joint_log_proba(X), before[0])
    pd.testing.assert_frame_equal(model.summary(), before[1])


LEARNING = ["fit", "partial_fit", "forget", "loo"]
PREDICTING = ["predict", "predict_interval", "sample_proba", "score_samples", "decide", "explain"]


@pytest.mark.parametrize("method", LEARNING + PREDICTING)
@pytest.mark.parametrize(
    ("column", "value", "kind"),
    [
        ("mass", np.inf, ValueError),
        ("mass", "4.2 kg", TypeError),
        ("mass", datetime.date(2020, 1, 31), TypeError),
        ("size", -np.inf, ValueError),
        ("eggs", -1, ValueError),
        ("eggs", 2.5, ValueError),
        ("blue", -3, ValueError),
        ("blue", np.inf, ValueError),
        ("note", 17, TypeError),
        ("kind", datetime.date(2020, 1, 31), TypeError),
    ],
)
def test_a_bad_cell_is_named_by_column_row_and_value(method, column, value, kind):
    arguments = [with_cell(column, value), Y][: 1 + (method in LEARNING)]
    assert_refused(lambda model: getattr(model, method)(*arguments), [repr(column), "row 2", str(value)], kind)


@pytest.mark.parametrize("method", LEARNING)
@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ((X, ["no", None, "yes", "yes"]), ["row 1", "missing"]),
        ((X, [0, 1, np.nan, 1]), ["row 2", "missing"]),
        ((X, [0, 1, 0.5, 1]), ["continuous", "0.5"]),
        ((X, [0, 1, np.inf, 1]), ["inf", "row 2"]),
        ((X, ["no", "no", 1, 1]), ["label", "1"]),
        ((X, Y[:3]), ["4 rows", "3 labels"]),
        ((X, None), ["y"]),
        ((X, np.ones((4, 2))), ["1d"]),
        ((X, Y, [1, 1, -2, 1]), ["sample_weight", "row 2", "-2"]),
        ((X, Y, [1, np.nan, 1, 1]), ["sample_weight", "row 1"]),
        ((X, Y, [1, 1]), ["sample_weight", "4 rows"]),
        ((X, Y, list("abcd")), ["sample_weight"]),
        ((pd.concat([X, X.mass], axis=1), Y), ["more than one", "'mass'"]),
        (("a b", Y), ["[text]"]),
        (([[1, 2], [3]], Y[1:3]), ["row 1"]),
        ((np.ones(4), Y), ["Reshape"]),
        ((iter([]), Y), ["list of rows"]),
    ],
)
def test_bad_rows(method, arguments, phrases):
    def call(model):
        getattr(model, method)(*arguments[:2], sample_weight=(*arguments, None)[2])

    assert_refused(call, phrases)


@pytest.mark.parametrize(
    ("call", "phrases"),
    [
        (lambda m: m.fit(X[:0], []), ["0 sample"]),
        (lambda m: m.fit(X, Y, np.zeros(4)), ["weight"]),
        (lambda m: m.fit(with_cell("kind", "z"), Y), ["'kind'", "'z'", "row 2"]),
        (lambda m: m.partial_fit(with_cell("kind", "z"), Y), ["'kind'", "'z'", "row 2"]),
        (lambda m: m.fit(with_cell("eggs", -1), Y, [0, 1, 1, 1]), ["row 2"]),
        (lambda m: m.predict(with_cell("eggs", -1).set_axis(list("pqrs"))), ["row 2", "'r'"]),
        (lambda m: m.fit(X.assign(when=pd.Timestamp("2020-01-31")), Y), ["'when'", "2020-01-31", "drop"]),
        (lambda m: m.fit(X.assign(tags=[[1], [2], [], [3]]), Y), ["'tags'", "list"]),
        (lambda m: m.partial_fit(X, Y, classes=["no", "maybe"]), ["'yes'"]),
        (lambda m: m.predict(X.drop(columns="mass")), ["'mass'"]),
        (lambda m: m.predict(X.rename(columns={"mass": "Mass"})), ["'mass'", "'Mass'"]),
        (lambda m: m.predict(np.ones((1, 3))), ["3 features", "7"]),
        (lambda m: m.predict_interval(X, prob=90), ["prob", "90"]),
        (lambda m: m.predict_interval(X, draws=0), ["draws"]),
        (lambda m: m.predict_interval(X, seed=0.5), ["seed"]),
        (lambda m: m.predict_interval(X, resample=X), ["resample", "(X, y)"]),
        (lambda m: m.predict_interval(X, resample=(X[:3], Y[:3])), ["resample", "fitted on"]),
        (lambda m: m.loo(X, Y[::-1]), ["loo", "fitted on"]),
        (lambda m: m.summary(prob=0), ["prob"]),
        (lambda m: m.sample(-1), ["rows"]),
        (lambda m: m.likelihood_ratios("Yes"), ["'Yes'", "'yes'"]),
        (lambda m: m.likelihood_ratios("yes", against="yes"), ["other class"]),
        (lambda m: m.decide(X, np.ones((3, 3))), ["(3, 3)", "(2, 2)"]),
        (lambda m: m.decide(X, np.ones((3, 2, 2))), ["(3, 2, 2)", "(4, 2, 2)"]),
        (lambda m: m.decide(X, [[0, np.nan], [1, 0]]), ["NaN", "action 'no'", "class 'yes'"]),
        (lambda m: m.decide(X, [[0, 1], [1]]), ["loss"]),
        (lambda m: m.decide(X, pd.DataFrame({"no": [0], "oui": [1]})), ["'oui'", "'yes'"]),
        (lambda m: m.loo(X, Y).cost([[0, 1]]), ["(1, 2)"]),
        (lambda m: m.forget(X, Y, [1, 1, 2, 2]), ["never learned", "'yes'"]),
        (lambda m: m.forget(X[:1], ["maybe"]), ["never learned", "'maybe'"]),
        (lambda m: m.forget(with_cell("kind", "u")[2:3], ["yes"]), ["never learned", "'kind'"]),
        (lambda m: m.forget(with_cell("note", "zebra")[2:3], ["yes"]), ["never learned", "'note'"]),
        (lambda m: m.forget(with_cell("mass", 99)[2:3], ["yes"]), ["never learned", "'mass'"]),
        (lambda m: m.forget(with_cell("eggs", 6)[2:3], ["yes"]), ["never learned", "'eggs'"]),
        (lambda m: m.merge(fitted(concentration=2)), ["concentration"]),
        (lambda m: m.merge(fitted(columns=COLUMNS | {"size": bnb.Binned([3])})), ["'size'"]),
        (lambda m: m.merge(fitted(columns=COLUMNS | {"eggs": bnb.Gaussian()})), ["'eggs'"]),
        (lambda m: m.merge(fitted(columns=COLUMNS | {"mass": "drop"})), ["'mass'"]),
        (lambda m: m.merge(fitted(dependence={"mass": "kind"})), ["dependence"]),
        (lambda m: m.merge(fitted(calibration="temperature")), ["calibration"]),
        (lambda m: m.merge(bnb.NaiveBayes()), ["not fitted"]),
        (lambda m: m.merge(bnb.GaussianNB()), ["NaiveBayes"]),
        (lambda m: m.with_prior(concentraton=2), ["'concentration'"]),
        (lambda m: m.with_prior(concentration="auto"), ["fit"]),
        (lambda m: m.with_prior(dependence="tan"), ["dependence", "fit"]),
        (lambda m: m.with_prior(columns={"mass": bnb.Poisson()}), ["'mass'", "fit"]),
        (lambda m: m.with_prior(class_prior={"no": 0.5, "si": 0.5}), ["'si'"]),
    ],
)
def test_bad_calls(call, phrases):
    assert_refused(call, phrases)


@pytest.mark.parametrize(
    ("params", "phrases"),
    [
        ({"concentration": -1}, ["concentration", "-1"]),
        ({"concentration": np.nan}, ["concentration", "nan"]),
        ({"concentration": "laplace"}, ["'laplace'", "'auto'"]),
        ({"gaussian_prior": "refrence"}, ["'reference'"]),
        ({"gaussian_prior": (0, 1, 1, 1)}, ["NormalInverseGamma"]),
        ({"gaussian_prior": bnb.ByClass({"no": "auto"})}, ["'yes'"]),
        ({"predictive": "plug-in"}, ["'plugin'"]),
        ({"calibration": "platt"}, ["'platt'"]),
        ({"classes": ["no", "maybe"]}, ["'yes'", "row 2"]),
        ({"classes": ["no", "no", "yes"]}, ["'no'", "twice"]),
        ({"class_prior": {"no": 1}}, ["'yes'"]),
        ({"class_prior": {"no": 0.5, "yes": 0.25, "yse": 0.25}}, ["'yse'"]),
        ({"columns": {"mas": "drop"}}, ["'mas'", "'mass'"]),
        ({"columns": {9: "drop"}}, ["9", "7 columns"]),
        ({"columns": {"mass": bnb.Gaussian}}, ["Gaussian()"]),
        ({"columns": {"mass": "gaussian"}}, ["'gaussian'"]),
        ({"columns": {"mass": "drop", 0: bnb.Gaussian()}}, ["'mass'", "twice"]),
        ({"columns": "drop"}, ["every column"]),
        ({"columns": {"kind": bnb.Gaussian()}}, ["'kind'", "'u'", "row 0"]),
        ({"columns": {"kind": bnb.Categorical(concentration={"u": 1, "v": 1})}}, ["'kind'", "'w'"]),
        ({"columns": {"note": bnb.Text(tokenizer=str.lower)}}, ["tokenizer", "list"]),
        ({"dependence": {"kind": "size", "size": "kind"}}, ["cycle", "kind", "size"]),
        ({"dependence": {"kind": "kind"}}, ["cycle"]),
        ({"dependence": {"kind": "mass"}}, ["'mass'", "continuous"]),
        ({"dependence": bnb.SuperParent("mass")}, ["'mass'", "continuous"]),
        ({"dependence": {"note": "kind"}}, ["'note'", "parent"]),
        ({"dependence": {"kind": "colour"}}, ["'colour'"]),
        ({"dependence": "TAN"}, ["'tan'"]),
        ({"dependence": ["kind"]}, ["{child: parent}"]),
    ],
)
def test_bad_parameters(params, phrases):
    assert_refused(lambda model: model.set_params(**params).fit(X, Y), phrases)


@pytest.mark.parametrize(
    ("declare", "phrase"),
    [
        (lambda: bnb.Binned([2, 1]), "rise"),
        (lambda: bnb.Binned(5), "bins=5"),
        (lambda: bnb.Binned([1], bins=2), "not both"),
        (lambda: bnb.Categorical("abc"), "list"),
        (lambda: bnb.Categorical(concentration={"a": -1}), "'a'"),
        (lambda: bnb.Categorical(["a"], concentration={"a": 1, "typo": 1}), "'typo'"),
        (lambda: bnb.NaiveBayes().fit([[1], [10**400]], [0, 1]), "row 1"),
        (lambda: bnb.Poisson(shape=0), "shape"),
        (lambda: bnb.Text(event="binary"), "'binary'"),
        (lambda: bnb.Text("bernoulli", "tfidf"), "tfidf"),
        (lambda: bnb.NormalInverseGamma(0, 1, 1, 0), "scale"),
        (lambda: bnb.NormalInverseGamma.from_guess(0, -1, 5), "sd"),
        (lambda: bnb.Prevalence({"a": 0.5, "b": 0.6}, 10), "1.1"),
        (lambda: bnb.Prevalence({"a": 1}, 0), "rows"),
        (lambda: bnb.NaiveBayes.from_counts({"a": 2}, {"x": {"a": [1, -1]}}), "-1"),
        (lambda: bnb.NaiveBayes.from_counts({"a": 2}, {"x": {"a": [2, 2]}}), "sum to 4"),
        (lambda: bnb.NaiveBayes.from_counts({"a": 2}, {"x": {"b": [1, 1]}}), "'b'"),
        (lambda: bnb.NaiveBayes.from_counts({"a": 2, "b": 2}, {"x": {"a": [1, 1], "b": [2]}}), "'b'"),
        (lambda: bnb.NaiveBayes.from_counts({"a": 2}, {"x": {"a": [1, 1]}}, columns=bnb.Gaussian()), "Gaussian"),
        (lambda: bnb.NaiveBayes.from_counts({"a": 2}, {"x": {"a": [1, 1]}}, dependence="tan"), "rows"),
        (lambda: bnb.MultinomialNB().fit(sparse.csr_array([[1, 0], [0, -2]]), [0, 1]), "'x1' holds -2 in row 1"),
        (lambda: bnb.MultinomialNB().fit(sparse.eye(2), [0, 1]).predict(sparse.eye(3)), "3 features.*expecting 2"),
        (lambda: bnb.GaussianNB().fit(sparse.eye(2), [0, 1]), "dense"),
        (lambda: bnb.CategoricalNB().fit([[0], [-2]], [0, 1]), "-2"),
        (lambda: bnb.MultinomialNB(alpha=[1, 2, 3]).fit(np.eye(2), [0, 1]), "2 features"),
    ],
)
def test_bad_declarations(declare, phrase):
    with pytest.raises(bnb.BayesNBError, match=phrase):
        declare()


@pytest.mark.parametrize("prior", ["reference", "mle"])
@pytest.mark.parametrize("mass", [[1, 2, 0.1, 0.1], [1, 2, 4, None], [1, 2, None, None]])
def test_an_undefined_variance_names_the_column_and_the_class(prior, mass):
    def call(model):
        model.set_params(gaussian_prior=prior).fit(X.assign(mass=mass), Y)

    assert_refused(call, ["'mass'", "'yes'", "auto"])


@pytest.mark.parametrize("method", [*PREDICTING, "summary", "sample"])
def test_an_unfitted_model_says_so(method):
    model = bnb.NaiveBayes(columns=COLUMNS)
    with pytest.raises(bnb.BayesNBError):
        model.fit(with_cell("eggs", -1), Y)
    with pytest.raises(NotFittedError, match="fit"):
        getattr(model, method)({"summary": 0.9, "sample": 5}.get(method, X))


def test_forgetting_the_row_that_held_the_spread_warns():
    rows, labels = [[1.0], [2.0], [1e12], [4.0], [6.0]], [0, 0, 0, 1, 1]
    with pytest.warns(bnb.BayesNBWarning, match="'x0'.*Refit"):
        bnb.NaiveBayes().fit(rows, labels).forget([[1e12]], [0])


@pytest.mark.parametrize("method", PREDICTING)
def test_unseen_levels_warn_once_a_call(method):
    with pytest.warns(bnb.UnseenLevelWarning) as caught:
        getattr(fitted(), method)(X.assign(kind=list("pqrs")))
    assert len(caught) == 1


def test_an_error_crosses_process_boundaries():
    with pytest.raises(bnb.BayesNBError) as caught:
        fitted().predict(with_cell("mass", "heavy"))
    assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)
