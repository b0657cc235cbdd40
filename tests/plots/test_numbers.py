"""What each plot draws, read back from the Axes and compared with counts made by hand or with SciPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesnb as bnb
from bayesnb import plots

QUERY = pd.DataFrame({"x1": ["2"], "x2": ["S"]})


def rows(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def dots(ax, marker="o"):
    return next(line.get_xdata() for line in ax.lines if line.get_marker() == marker)


def spans(ax, linewidth=1.6):
    """The ends of the posterior's lines, or at a width of 7.5 those of the prior's bands."""
    lines = [own for own in ax.collections if own.get_linewidth()[0] == linewidth]
    return np.array([segment[:, 0] for own in lines for segment in own.get_segments()])


def made_interval(proba):
    return bnb.Interval(proba, proba * 0.9, proba * 0.9 + 0.1, np.arange(proba.shape[1]), 0.8)


def test_intervals_show_the_chosen_class(model):
    ax = plots.intervals(model.predict_interval(QUERY.set_axis(["new"]), draws=20_000), -1)
    assert_allclose(dots(ax), [28 / 43])
    assert_allclose(spans(ax), [[0.23, 0.95]], atol=0.015)
    assert (rows(ax), ax.get_xlabel()) == (["new"], "P(-1), with 90% interval")


def test_intervals_show_every_class_while_they_fit():
    ax = plots.intervals(made_interval(np.array([[0.2, 0.3, 0.5]])))
    assert legend(ax) == ["0", "1", "2"]
    assert_allclose(spans(ax), [[0.18, 0.28], [0.27, 0.37], [0.45, 0.55]])


def test_intervals_of_many_classes_name_the_likeliest():
    ax = plots.intervals(made_interval(np.eye(30)[[7, 2]] * 0.7 + 0.01), names=["a", "b"])
    assert rows(ax) == ["a: 7", "b: 2"]
    assert_allclose(dots(ax), 0.71)


def test_many_rows_are_sorted_and_thinned():
    second = np.random.default_rng(0).permutation(np.linspace(0, 1, 100_000))
    ax = plots.intervals(made_interval(np.column_stack([1 - second, second])))
    assert_allclose(dots(ax), np.linspace(0, 1, 400), atol=1e-5)
    assert ax.get_title() == "400 of 100,000 rows"


def test_levels_have_their_beta_posteriors_and_priors(model):
    ax = plots.parameters(model, "x2", prob=0.8)
    hits, totals = np.array([1, 2, 3, 4, 4, 1]) + 1, np.repeat([6, 9], 3) + 3
    assert (rows(ax), legend(ax)) == (["L", "M", "S"], ["-1", "1", "prior"])
    assert_allclose([*dots(ax), *dots(ax, "s")], hits / totals)
    assert_allclose(spans(ax), np.transpose(stats.beta.interval(0.8, hits, totals - hits)))
    assert_allclose(spans(ax, 7.5), [stats.beta.interval(0.8, 1, 2)] * 6)


def test_prevalence_is_the_default(model):
    ax = plots.parameters(model)
    assert_allclose(spans(ax), [stats.beta.interval(0.9, 7, 10), stats.beta.interval(0.9, 10, 7)])
    fixed = plots.parameters(model.with_prior(class_prior={-1: 0.1, 1: 0.9}))
    assert_allclose(dots(fixed), [0.1, 0.9])
    assert legend(fixed) == ["posterior"]


def test_an_improper_prior_has_no_band(model):
    ax = plots.parameters(model.with_prior(concentration=0), "x2", labels=[1], levels=["S", "L"])
    assert (rows(ax), legend(ax)) == (["S", "L"], ["1"])
    assert_allclose(dots(ax), [1 / 9, 4 / 9])


def test_a_mean_that_does_not_exist_gives_way_to_the_median():
    X = pd.DataFrame({"size": [1.0, 3.0, 10.0, 14.0]})
    model = bnb.NaiveBayes(gaussian_prior="reference").fit(X, list("aabb"))
    ax = plots.parameters(model, "size", "variance")
    assert_allclose(dots(ax), stats.invgamma.median(0.5, scale=[1, 4]))
    assert ax.get_xlabel() == "Variance: posterior median and 90% interval"
    assert ax.get_xscale() == "log"


def test_a_vague_prior_does_not_set_the_scale():
    prior = bnb.NormalInverseGamma(mean=0, strength=1e-8, shape=1, scale=1)
    model = bnb.NaiveBayes(gaussian_prior=prior).fit(pd.DataFrame({"size": [1.0, 3.0, 10.0, 14.0]}), list("aabb"))
    ax = plots.parameters(model, "size")
    assert_allclose(dots(ax), [2, 12])
    assert np.ptp(ax.get_xlim()) < 30
    assert_allclose(spans(ax, 7.5), [ax.get_xlim()] * 2)


def test_a_child_is_drawn_for_each_level_of_its_parent(table):
    ax = plots.parameters(bnb.NaiveBayes(dependence={"x2": "x1"}).fit(*table), "x2", levels=["S"])
    assert rows(ax) == ["S | x1 = 1", "S | x1 = 2", "S | x1 = 3"]
    assert_allclose(dots(ax), [3 / 6, 2 / 5, 1 / 4])


def test_a_large_vocabulary_is_cut_to_the_telling_words():
    filler = " ".join(f"w{number}" for number in range(3000))
    X = pd.DataFrame({"text": [f"{filler} {'prize ' * 30}", f"{filler} {'lunch ' * 20}"]})
    model = bnb.NaiveBayes(columns=bnb.Text()).fit(X, ["spam", "ham"])
    assert rows(plots.parameters(model, "text"))[:2] == ["prize", "lunch"]
    assert rows(plots.likelihood_ratios(model, "spam", top=2, draws=200)) == ["prize", "lunch"]


def test_likelihood_ratios(model):
    ax = plots.likelihood_ratios(model, -1, column="x2")
    assert_allclose(dots(ax), (np.array([2, 3, 4]) / 9) / (np.array([5, 5, 2]) / 12))
    assert (rows(ax), ax.get_xscale(), ax.get_title()) == (["L", "M", "S"], "log", "x2: -1 against 1")


@pytest.fixture(scope="module")
def counted():
    return bnb.NaiveBayes(concentration=0).fit(
        pd.DataFrame({"x1": list("ppqr"), "x2": list("uvuv")}).iloc[[0, 2, 1, 3]], list("aabb")
    )


def test_ratios_of_zero_and_infinity_are_written_at_the_edges(counted):
    ax = plots.likelihood_ratios(counted, "a", column="x1")
    assert {text.get_text(): text.xy for text in ax.texts} == {"∞": (1, 1), "0": (0, 2)}
    assert np.isfinite(np.log(ax.get_xlim())).all()


def test_the_bars_of_an_explanation_add_up_to_the_log_odds(model):
    ax = plots.explanation(model.explain(QUERY))
    odds = [7 / 10, (4 / 9) / (2 / 12), (3 / 9) / (4 / 12), 28 / 15]
    assert rows(ax) == ["Prior", "x2: S", "x1: 2", "Total"]
    assert_allclose([bar.get_width() for bar in ax.patches], np.log(odds), atol=1e-12)
    assert ax.get_title() == "P(-1) = 0.651,  P(1) = 0.349"


def test_weak_terms_share_a_bar():
    index = [(5, "(prior)", "(prior)")] + [(5, f"c{number}", "x") for number in range(4)]
    index = pd.MultiIndex.from_tuples(index, names=["row", "column", "term"])
    terms = pd.DataFrame({"a": [0, 1, -9, 2, 3], "b": 0.0, "c": -5.0}, index=index)
    ax = plots.explanation(terms, 5, against="b", top=1)
    assert rows(ax) == ["Prior", "c1: x", "3 other terms", "Total"]
    assert [bar.get_width() for bar in ax.patches] == [0, -9, 6, -3]


def test_infinite_evidence_is_a_finite_bar_that_says_so(counted):
    terms = counted.explain(pd.DataFrame({"x1": ["p", "q"], "x2": ["u", "v"]}))
    ax = plots.explanation(terms, 0)
    assert [text.get_text() for text in ax.texts] == ["0", "+∞", "0", "+∞"]
    assert np.isfinite([bar.get_width() for bar in ax.patches]).all()
    with pytest.raises(bnb.InvalidValueError, match="rules out both"):
        plots.explanation(terms, 1)


def test_calibration_draws_observed_against_predicted():
    second = np.repeat([0.15, 0.85], 10)
    truth = np.repeat([0, 1, 0, 1], [7, 3, 1, 9])
    scores = bnb.Scores(np.log([1 - second, second]).T, np.array(["no", "yes"]), truth, np.ones(20))
    ax = plots.calibration({"mine": scores})
    assert_allclose(ax.lines[1].get_xydata(), [[0.15, 0.3], [0.85, 0.9]])
    bars = [segment[:, 1] for segment in ax.collections[0].get_segments()]
    assert_allclose(bars, [stats.beta.interval(0.9, 3.5, 7.5), stats.beta.interval(0.9, 9.5, 1.5)])
    assert legend(ax) == [f"mine\nlog loss {-(16 * np.log(0.85) + 4 * np.log(0.15)) / 20:.3f}"]
    assert_allclose(plots.calibration(scores, "no").lines[1].get_xydata(), [[0.15, 0.1], [0.85, 0.7]])


def test_mcmc_scales_each_parameter_by_its_closed_form():
    quantiles = {
        "grams": [3000, 4000, 5000, 3100, 4000, 5000],
        "tonnes": [0.003, 0.004, 0.005, 0.005, 0.006, 0.007],
        "certain": [1, 1, 1, 1, 1, 1],
    }
    columns = [f"{kind}_{share}" for kind in ("exact", "mcmc") for share in (10, 50, 90)]
    table = pd.DataFrame(quantiles.values(), columns=columns).assign(
        variable=list(quantiles), z=[1, 30, 0], agrees=[True, False, True], r_hat=1.0, ess=4000.0
    )
    ax = plots.mcmc(bnb.McmcCheck(table, None, threshold=4.5, divergences=0, draws=4000))
    assert (rows(ax), ax.get_title()) == (["tonnes", "grams", "certain"], "Verdict: disagrees")
    assert legend(ax) == ["closed form", "NUTS", "NUTS, disagreeing"]
    assert_allclose(spans(ax, 7.5), [[-0.5, 0.5], [-0.5, 0.5], [0, 0]])
    assert_allclose(dots(ax), [0, 0])
    assert_allclose(dots(ax, "s"), [1])


def test_correlated_measurements_are_drawn_together_or_each_in_its_own_units():
    X, y = pd.DataFrame({"a": [1.0, 3, 2, 6, 4, 9], "b": [10.0, 40, 20, 50, 70, 90]}), list("uuuvvv")
    family = bnb.MultivariateGaussian(bnb.NormalInverseWishart(0, 1, 4, 2), shared=True)
    model = bnb.NaiveBayes(columns=family).fit(X, y)
    assert_allclose(dots(plots.parameters(model, "b")), [70 / 4, 210 / 4])
    scale = 2 + (X["b"] ** 2).sum() - (70**2 + 210**2) / 4
    ax = plots.parameters(model, "b", "variance")
    assert rows(ax) == ["all classes"]
    assert_allclose(spans(ax), [stats.invgamma.interval(0.9, 4.5, scale=scale / 2)])
    ax = plots.parameters(model, "measurements", "covariance")
    assert (rows(ax), legend(ax)) == (["a, a", "a, b", "b, b"], ["all classes", "prior"])
