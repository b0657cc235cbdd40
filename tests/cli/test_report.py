"""The report's questions, and its advice when followed."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def report(run):
    def text(*flags):
        done = run("report birds.csv --target species --plain -o r.html", *flags)
        assert done.status == 0, done.err
        page = Path("r.html").read_text(encoding="utf-8").partition("<body>")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", "", page.replace("</code>", "`"))).split())

    return text


def test_every_question_is_answered(report, birds):
    later = birds.assign(mass=birds["mass"] + 0.001, species=birds["species"].str.upper().mask(birds.index == 0))
    later.to_csv("later.csv", index=False)
    Path("costs.csv").write_text("action,auk,gull,tern\nring,1,1,0\nleave,0,0,50\n")
    text = report(*shlex.split("--test later.csv --positive Tern --prevalence 2% --loss costs.csv --predict later.csv"))
    for part in ("of 119 right", "Skipped 1 row without a label in later.csv", "where 2% of the rows are tern"):
        assert part in text
    for part in ("What would acting on it cost?", "Action: ring", "How many really belong to each class?"):
        assert part in text
    assert not re.search(r"\b(nan|inf|None to)\b", text)


@pytest.mark.parametrize(
    ("second", "flags", "message"),
    [
        (lambda birds: birds.drop(columns="species"), "", "no column 'species' with the true classes"),
        (lambda birds: birds.replace("tern", "turn"), "", "Row 102 of later.csv has the label 'turn'"),
        (lambda birds: birds.assign(species=None), "", "has no label"),
        (lambda birds: birds[:50], "", "at least two classes"),
        (lambda birds: birds[:100], "--positive tern", "no row of the class 'tern'"),
        (lambda birds: birds, "--positive turn", "Did you mean 'tern'"),
        (lambda birds: birds, "--prevalence 0.1", "LABEL=P"),
        (lambda birds: birds, "--prevalence tern=1", "leaves no rows for 'auk', 'gull'"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(run, birds, second, flags, message):
    second(birds).to_csv("later.csv", index=False)
    refused = run(f"report birds.csv --target species --plain --test later.csv -o r.html {flags}")
    assert (refused.status, Path("r.html").exists()) == (2, False)
    assert message in " ".join(refused.err.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "flags", "warning", "advice"),
    [
        (lambda birds: birds["species"].str.upper(), [], "may give the answer away", "--drop"),
        (lambda birds: birds["mass"] * 2, [], "Near-copies", "--drop"),
        (lambda birds: [f"n{row % 40}" for row in birds.index], [], "Too many different values", "--drop"),
        (lambda birds: [f"n{row % 40}" for row in birds.index], [], "Too many different values", "--text"),
        (lambda birds: birds.index % 2, ["--positive", "tern"], "as in the test", "--prevalence"),
    ],
)
def test_an_advised_flag_works(report, birds, column, flags, warning, advice):
    birds.assign(**{"bird's note": column(birds)}).to_csv("birds.csv", index=False)
    before = report(*flags)
    assert warning in before
    assert warning not in report(*flags, *shlex.split(re.search(f"add ({advice} .*?)`", before)[1]))


@pytest.mark.slow
def test_the_advice_on_gaps_in_a_number_column_works(report, birds):
    birds.loc[(birds["species"] == "auk") & (birds.index % 4 > 0), "mass"] = None
    birds.to_csv("birds.csv", index=False)
    filled, empty = re.search("add a column to the table that says “(.*?)” where .*? “(.*?)” where", report()).groups()
    birds.assign(weighed=np.where(birds["mass"].notna(), filled, empty)).to_csv("birds.csv", index=False)
    assert f"weighed: {empty}" in report()


def test_the_only_column_is_not_advised_away(report, birds):
    birds[["species"]].assign(code=birds["species"].str[0]).to_csv("birds.csv", index=False)
    text = report()
    assert "find other columns to learn from" in text
    assert "--drop" not in text
