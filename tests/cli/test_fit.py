from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import bayesnb as bnb
from bayesnb.cli import fit
from bayesnb.files import delimited


def assert_same_model(path, expected, rows):
    np.testing.assert_allclose(bnb.load(path).predict_proba(rows), expected.predict_proba(rows), atol=1e-9)


def plain_model(birds):
    return bnb.NaiveBayes().fit(birds[["mass", "site"]], birds["species"])


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 500)
    monkeypatch.setattr(fit, "SAMPLE_BYTES", 1200)


def test_fit_says_what_it_read_and_gives_the_library_s_model(run, birds):
    messy = birds.assign(ring=[f"R{row}" for row in range(120)])
    messy.loc[120] = [1.0, "east", None, "R120"]
    messy.to_excel("birds.xlsx", index=False, startrow=2)
    done = run("fit birds.xlsx --target Species -o m.bnb")
    assert (done.status, done.out) == (0, "")
    said = " ".join(done.err.split())
    for words in ("mass number", "site categorical, 4 levels", "ring left out", "1 row without a label (row 124"):
        assert words in said
    assert_same_model("m.bnb", plain_model(birds), birds)


def test_many_streamed_files_give_one_model(run, birds, streamed):
    birds[:70].to_csv("a.csv.gz", sep=";", decimal=",", index=False)
    birds[70:].to_parquet("b.parquet")
    assert run("fit a.csv.gz b.parquet --target species -o m.bnb").status == 0
    assert_same_model("m.bnb", plain_model(birds), birds)


def test_settings_come_from_all_along_a_sorted_file_and_each_row_counts_once(run, birds, streamed, monkeypatch):
    first_labels, real_fit = [], bnb.NaiveBayes.fit
    monkeypatch.setattr(bnb.NaiveBayes, "fit", lambda model, X, y: first_labels.append(y) or real_fit(model, X, y))
    assert run("fit birds.csv --target species --concentration auto -o m.bnb").status == 0
    assert len(first_labels[0]) < 80
    assert set(first_labels[0]) == {"auk", "gull", "tern"}
    under_laplace = bnb.load("m.bnb").with_prior(concentration=1).predict_proba(birds)
    np.testing.assert_allclose(under_laplace, plain_model(birds).predict_proba(birds))


def test_auto(run, birds):
    assert run("fit birds.csv --target species --auto -o m.bnb").status == 0
    assert_same_model("m.bnb", bnb.AutoNaiveBayes().fit(birds[["mass", "site"]], birds["species"]), birds)


def test_text(run):
    mail = pd.DataFrame({"body": ["win cash", "win now", "lunch now"], "label": ["spam", "spam", "ham"]})
    mail.to_csv("mail.csv", index=False)
    assert run("fit mail.csv --target label --text body -o m.bnb").status == 0
    assert_same_model("m.bnb", bnb.NaiveBayes(columns=bnb.Text()).fit(mail[["body"]], mail["label"]), mail)


def test_a_cluster_cleans_and_fits_as_one_machine_does(run, birds, streamed):
    messy = birds.assign(site=birds["site"].mask(birds.index == 99, birds["site"].str.upper()))
    Path("a.csv").write_text("Survey\n" + messy.to_csv(sep=";", decimal=",", index=False) + "1;east;\n")
    Path("b.csv").write_text("mass,site,species\n1,east,auk\nheavy,east,auk\n")
    with LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        done = run("fit a.csv --target species -o m.bnb --scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 4
        refused = run("fit a.csv b.csv --target species -o m.bnb --scheduler", cluster.scheduler_address)
    assert done.status == 0, done.err
    assert "skipped 1" in done.err
    assert_same_model("m.bnb", plain_model(birds), birds)
    assert refused.status == 2
    assert "'heavy' in row 3 of b.csv" in refused.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("birds.csv --target specis", "Did you mean 'species'?"),
        ("birds.csv --target species --drop sit", "Did you mean 'site'?"),
        ("birds.csv --target mass", "look like measurements"),
        ("birds.csv --target species --number site", "'north' in row"),
        ("birds.csv --target species --concentration -1", "--concentration must be"),
        ("birds.csv --target species --concentration 2 --auto", "chooses its own priors"),
        ("birds.csv --target species --encoding klingon", "is unknown"),
        ("birds.csv --target species --separator ;;", "one character"),
        ("birds.csv --target species --decimal dash", "'point' or 'comma'"),
        ("birds.csv --target species --scheduler nonsense://", "No Dask scheduler"),
        ("huge.csv --target species", "in row 3."),
        ("absent.csv --target species", "absent.csv: No such file"),
        (". --target species", "Is a directory"),
        ("birds.csv", "--target"),
    ],
)
def test_bad_input_exits_with_2_and_keeps_the_old_output(run, birds, line, message):
    Path("huge.csv").write_text("mass,species\n1,auk\n1e200,gull\n")
    Path("m.bnb").write_text("old")
    refused = run(f"fit {line} -o m.bnb")
    assert refused.status == 2
    assert message in refused.err
    assert Path("m.bnb").read_text() == "old"


@pytest.mark.parametrize(("output", "message"), [("birds.csv", "replace an input"), ("no/m.bnb", "doesn't exist")])
def test_an_unusable_output_is_refused_first(run, birds, output, message):
    refused = run("fit birds.csv --target species -o", output)
    assert refused.status == 2
    assert message in refused.err
    assert len(pd.read_csv("birds.csv")) == len(birds)


def test_markup_and_control_codes_stay_text(run):
    Path("t.csv").write_text("[bold]x[/],:smile:,\x1b[2Jz,y\n" + "1,a,k,[/red]\n2,b,k,[link=x]b\n" * 40)
    done = run("fit t.csv --target y -o m.bnb")
    assert all(text in done.err for text in ("[bold]x[/]", ":smile:", "[/red]", "[link=x]b", r"\x1b[2Jz"))
    assert "\x1b" not in done.err
