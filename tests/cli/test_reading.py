"""A model remembers how its file was read, and a column that names rows is not learned from."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesnb as bnb

TABLE = pd.DataFrame(
    {
        "y": list("aaabbb"),
        "mass": [1.125, 1.5, np.nan, 2.375, 3.25, 2.125],
        "site": ["да", "да", "NA", "нет", None, "NA"],
    }
)
EXPECTED = bnb.NaiveBayes().fit(TABLE[["mass", "site"]], TABLE["y"]).predict_proba(TABLE)[:, 0]
WRITTEN = {
    "--missing -99": {"na_rep": "-99"},
    "--missing lost": {"na_rep": "lost"},
    "--decimal comma": {"sep": "\t", "decimal": ",", "float_format": "%.3f"},
    "--encoding cp1251": {"encoding": "cp1251"},
    "--separator :": {"sep": ":"},
    "--no-header --target x0": {"header": False},
}


def fit(run, flags):
    TABLE.to_csv("t.csv", index=False, **WRITTEN[flags])
    done = run(f"fit t.csv --target y --not-missing NA {flags} -o m.bnb")
    assert done.status == 0, done.err


def answers(run, line):
    return run(f"predict m.bnb --no-intervals {line}").table["p_a"]


@pytest.mark.parametrize("flags", WRITTEN)
def test_the_same_file_needs_no_flag_again_and_a_clean_one_none(run, flags):
    fit(run, flags)
    np.testing.assert_allclose(answers(run, "t.csv"), EXPECTED)
    names = ["x0", "x1", "x2"] if "header" in flags else True
    TABLE.to_csv("clean.csv", index=False, header=names, float_format="%.3f")
    np.testing.assert_allclose(answers(run, "clean.csv"), EXPECTED)


def test_the_memory_lasts_through_python_and_a_flag_undoes_it(run):
    fit(run, "--missing -99")
    bnb.load("m.bnb").with_prior(concentration=2).with_prior(concentration=1).save("m.bnb")
    np.testing.assert_allclose(answers(run, "t.csv"), EXPECTED)
    measured = bnb.load("m.bnb").predict_proba([{"mass": -99, "site": "NA"}])[0, 0]
    assert answers(run, "t.csv --not-missing -99")[2] == pytest.approx(measured)


@pytest.mark.parametrize(("flags", "more"), [("--no-header --target x0", ""), ("--missing lost", "--no-header")])
def test_new_rows_without_a_header_may_lack_the_label(run, flags, more):
    fit(run, flags)
    TABLE[["mass", "site"]].to_csv("new.csv", index=False, header=False)
    np.testing.assert_allclose(answers(run, f"new.csv {more}"), EXPECTED)
    TABLE[["mass"]].to_csv("new.csv", index=False, header=False)
    assert "1 column and no header, but the model's own file had 3" in run(f"predict m.bnb new.csv {more}").err


def test_a_missing_header_is_suggested(run):
    fit(run, "--missing lost")
    TABLE.to_csv("new.csv", index=False, header=False)
    assert "add --no-header" in run("predict m.bnb new.csv").err


@pytest.fixture
def visits(birds):
    table = birds.assign(bird=[f"B{row // 4}" for row in range(120)], tag=np.arange(120) // 4 + 100)
    table.to_csv("visits.csv", index=False)
    return table


def test_report_learns_from_no_identifier_that_names_its_rows(run, visits):
    done = run("report visits.csv -t species --plain --predict visits.csv --keep bird,tag --keep site -o r.html")
    assert done.status == 0, done.err
    said = " ".join(done.err.split())
    assert all(words in said for words in ("bird left out", "tag left out", "site categorical"))
    assert "B29" in Path("r.html").read_text(encoding="utf-8")


def test_predict_tells_of_an_identifier_that_the_model_learned_from(run, visits):
    run("fit visits.csv -t species -o m.bnb")
    told = run("predict m.bnb visits.csv --no-intervals --keep bird --keep site").err
    assert "learned from 'bird', which" in told


def test_report_takes_new_rows_without_a_header_or_a_label_but_no_such_test_rows(run, birds):
    birds[["species", "mass", "site"]].to_csv("past.csv", index=False, header=False)
    birds[["mass", "site"]].to_csv("new.csv", index=False, header=False)
    line = "report past.csv --no-header -t x0 --plain -o r.html"
    assert "without the label" in run(f"{line} --predict new.csv").err
    assert "new.csv has no column 'x0'" in run(f"{line} --test new.csv").err
