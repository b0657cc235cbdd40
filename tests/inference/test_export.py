"""to_arviz, through ArviZ itself."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayesnb as bnb


@pytest.fixture(scope="module")
def model(table, families):
    return bnb.NaiveBayes(columns=families, dependence={"size": "colour", "flag": "colour"}).fit(*table[:2])


def test_variables_dimensions_and_groups(model, table):
    X, y, _ = table
    idata = model.to_arviz(X, y, draws=5, chains=2)
    assert {name: own.dims[2:] for name, own in idata.posterior.data_vars.items()} == {
        "prevalence": ("label",),
        "size_mean": ("label", "colour_level"),
        "size_variance": ("label", "colour_level"),
        "flag_probability": ("label", "colour_level", "flag_level"),
        "visits_rate": ("label",),
    } | {f"{name}_probability": ("label", f"{name}_level") for name in ("colour", "age", "counts", "note", "tags")}
    assert list(idata.prior.data_vars) == list(idata.posterior.data_vars)
    assert idata.posterior["note_level"].values.tolist() == ["ant", "bee", "cat", "dog"]
    assert idata.observed_data["y"].values.tolist() == list(y)
    assert idata.log_likelihood["y"].shape == (2, 5, len(y))


def test_draws_follow_the_posterior_and_the_prior_worked_by_hand():
    X = pd.DataFrame({"colour": ["blue", "blue", "red"], "visits": [1, 4, 0], "size": [1.0, 3.0, 9.0]})
    columns = {"visits": bnb.Poisson(2, 1), "size": bnb.Gaussian(bnb.NormalInverseGamma(0, 2, 3, 4))}
    idata = bnb.NaiveBayes(columns=columns).fit(X, ["a", "a", "b"]).to_arviz()
    expected = {
        "prevalence": (stats.beta(1, 1), stats.beta(3, 2)),
        "colour_probability": (stats.beta(1, 1), stats.beta(3, 1)),
        "visits_rate": (stats.gamma(2), stats.gamma(7, scale=1 / 3)),
        "size_variance": (stats.invgamma(3, scale=4), stats.invgamma(4, scale=7)),
        "size_mean": (stats.t(6, 0, np.sqrt(4 / 6)), stats.t(8, 1, np.sqrt(7 / 16))),
    }
    for name, truths in expected.items():
        for group, truth in zip((idata.prior, idata.posterior), truths, strict=True):
            draws = group[name].sel(label="a").stack(sample=("chain", "draw")).values
            assert stats.kstest(np.atleast_2d(draws)[0], truth.cdf).pvalue > 1e-3, name


def test_the_seed_fixes_the_draws(model):
    first, again, other = (model.to_arviz(draws=3, seed=seed).posterior["size_mean"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_log_likelihood_is_bayes_rule_on_the_picked_columns(table):
    X, y = table[0][["size", "colour"]], table[1]
    idata = bnb.NaiveBayes().fit(X, y).to_arviz(X, y, only=0, draws=4)
    theta = {name: own.values[:, :, None] for name, own in idata.posterior.data_vars.items()}
    densities = stats.norm.pdf(X[["size"]].to_numpy(), theta["size_mean"], np.sqrt(theta["size_variance"]))
    joint = theta["prevalence"] * np.nan_to_num(densities, nan=1)
    expected = joint[..., np.arange(len(y)), (y == "yes").astype(int)] / joint.sum(axis=-1)
    np.testing.assert_allclose(np.exp(idata.log_likelihood["y"]), expected)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("dependence", [None, bnb.SuperParent("colour"), "tan"], ids=str)
@pytest.mark.slow
def test_arviz_loo_estimates_the_exact_one(table, families, dependence):
    X, y, weights = table
    prior = bnb.NormalInverseGamma(10, 1, 3, 2)
    model = bnb.NaiveBayes(3.0, columns=families, gaussian_prior=prior, dependence=dependence).fit(X, y, 2 * weights)
    estimate = az.loo(model.to_arviz(X, y, 2 * weights))
    if dependence == "tan":  # ArviZ keeps the tree fixed, so it estimates the loo of these given parents.
        model.set_params(columns=families | {"size": model.families_["size"]}, dependence=model.parents_)
        model.fit(X, y, 2 * weights)
    exact = -model.loo(X, y, 2 * weights).log_loss * 2 * weights.sum()
    elpd = estimate.elpd if hasattr(estimate, "elpd") else estimate.elpd_loo
    assert abs(elpd - exact) < estimate.se / 5


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_compare_prefers_the_columns_that_tell(model, table):
    rivals = {
        name: model.to_arviz(*table[:2], only=only, draws=200) for name, only in [("none", []), ("note", ["note"])]
    }
    assert list(az.compare(rivals).index) == ["note", "none"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_summary_and_plots_with_chinese_names():
    X = pd.DataFrame({"色泽": ["青绿", "乌黑", "青绿", "乌黑"], "密度": [0.7, 0.6, 0.3, 0.2]})
    idata = bnb.NaiveBayes().fit(X, ["是", "是", "是", "否"]).to_arviz()
    assert float(az.summary(idata).loc["色泽_probability[是, 青绿]", "mean"]) == pytest.approx(3 / 5, abs=0.02)
    plt.switch_backend("agg")
    for plot in (az.plot_forest, az.plot_trace):
        plot(idata, var_names=["密度_mean"])
        assert any("密度_mean" in text.get_text() for text in plt.gcf().findobj(plt.Text))
        plt.close("all")


@pytest.mark.parametrize("labels", [["是", "否"], [False, True], [3, 7]], ids=str)
def test_awkward_names_and_levels_survive_netcdf(tmp_path, labels):
    levels = {
        "km/h": [1, 2],
        "km_h": [False, True],
        "色泽": ["青绿", "乌黑"],
        "label": [1, "one"],
        "prevalence": [1, "1"],
        "id": [0, 2**70],
    }
    X = pd.DataFrame({name: pd.Series(own, dtype=object) for name, own in levels.items()})
    model = bnb.NaiveBayes(columns={name: bnb.Categorical(own) for name, own in levels.items()}).fit(X, labels)
    idata = model.to_arviz(X, labels, draws=3)
    idata.to_netcdf(tmp_path / "posterior.nc")
    back = az.from_netcdf(tmp_path / "posterior.nc")
    assert {name: list(map(repr, own.values.tolist())) for name, own in back.posterior.coords.items()} == {
        "chain": ["0", "1", "2", "3"],
        "draw": ["0", "1", "2"],
        "label": list(map(repr, sorted(labels))),
        "km_h_2_level": ["1", "2"],
        "km_h_level": ["False", "True"],
        "色泽_level": ["'青绿'", "'乌黑'"],
        "label_level": ["'1'", "'one'"],
        "prevalence_level": ["'1'", "\"'1'\""],
        "id_level": ["'0'", f"'{2**70}'"],
    }
    for group in ("posterior", "prior", "observed_data", "log_likelihood"):
        for name, own in idata[group].data_vars.items():
            xr.testing.assert_equal(back[group][name], own)


def test_what_is_certain_is_left_out():
    X = pd.DataFrame({"same": 0.1, "one": "a", "empty": None, "zeros": 0, "size": [1.0, 2, 4, 8]})
    model = bnb.NaiveBayes(columns={"zeros": bnb.Poisson()}, class_prior={0: 0.2, 1: 0.8}).fit(X, [0, 0, 1, 1])
    idata = model.to_arviz(draws=2)
    assert list(idata.posterior.data_vars) == ["size_mean", "size_variance"]
    np.testing.assert_allclose(idata.constant_data["prevalence"], [0.2, 0.8])
    with pytest.raises(bnb.InvalidValueError, match="no parameter"):
        model.to_arviz(only="same")


def test_an_improper_prior_has_no_group_and_its_zeros_stay_exact(table, families):
    X, y, _ = table
    idata = bnb.NaiveBayes(0, columns=families, gaussian_prior="reference").fit(X, y).to_arviz(X, y, draws=5, chains=2)
    assert not hasattr(idata, "prior")
    assert not idata.posterior["note_probability"].sel(label="yes", note_level="ant").any()
    assert np.isfinite(idata.log_likelihood["y"]).all()


def test_auto_exports_its_plain_view(table):
    X, y = table[0][["colour", "size"]], table[1]
    auto, plain = (own.fit(X, y).to_arviz(X, y, draws=4) for own in (bnb.AutoNaiveBayes(), bnb.NaiveBayes()))
    assert list(auto.posterior.data_vars) == [*plain.posterior.data_vars, "weights", "intercept"]
    xr.testing.assert_allclose(auto.posterior["size_mean"], plain.posterior["size_mean"])


def test_fractional_weights_are_pointed_out(model, table):
    with pytest.warns(bnb.BayesNBWarning, match="fractional weights"):
        model.to_arviz(*table[:2], np.full(40, 0.5), only=[], draws=2)
