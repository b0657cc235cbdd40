import html
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import bayesnb as bnb


def test_demo(run):
    done = run("demo")
    accuracy, log_loss = map(float, re.search(r"accuracy ([\d.]+)%, log loss (\d\.\d+)", done.out).groups())
    assert accuracy > 93
    assert log_loss < 0.25
    assert len(re.findall(r"\d\.\d\d to \d\.\d\d", done.out)) == 5
    widths = {
        int(rows): float(width) for rows, width in re.findall(r"^ +(\d+) +\S+ +(0\.\d{3}) ", done.out, re.MULTILINE)
    }
    assert widths[15] > 3 * widths[244]


def test_report_holds_the_command_the_notes_and_the_new_rows(run, birds):
    Path("my birds.csv").write_text(birds.to_csv(index=False) + "1,east,\n")
    Path("new.csv").write_text("ring,mass,site\nR-17,0.5,North\n")
    done = run("report --target species --plain --predict new.csv --keep ring -o r.html", "my birds.csv")
    assert done.status == 0, done.err
    page = html.unescape(Path("r.html").read_text(encoding="utf-8"))
    assert all(text in page for text in ("-o r.html 'my birds.csv'", "1 row without a label", "R-17"))


def test_report_refuses_bad_new_rows_and_keeps_the_old_page(run, birds):
    Path("new.csv").write_text("mass,site\nheavy,north\n")
    Path("r.html").write_text("old")
    refused = run("report birds.csv --target species --predict new.csv -o r.html")
    assert (refused.status, Path("r.html").read_text()) == (2, "old")
    assert "'heavy' in row 2 of new.csv" in refused.err


def test_check_passes(run, birds):
    done = run("check birds.csv --target species --drop mass")
    assert done.status == 0, done.out + done.err
    assert "MCMC check: agrees" in done.out


def test_a_table_too_wide_to_check_gets_advice_in_flags(run, birds):
    birds.assign(**{f"copy{number}": birds["site"] for number in range(99)}).to_csv("wide.csv", index=False)
    refused = run("check wide.csv --target species")
    assert refused.status == 2
    assert "the limit is 100. Leave columns out with --drop" in refused.err


def test_a_failed_check_exits_with_1(run, birds, monkeypatch):
    monkeypatch.setattr(bnb.NaiveBayes, "check_mcmc", lambda *rows, **settings: SimpleNamespace(passed=False))
    assert run("check birds.csv --target species").status == 1


@pytest.mark.parametrize("command", ["", "fit", "predict", "report", "check"])
def test_help_shows_examples(run, command):
    shown = run(f"{command} --help")
    assert shown.status == 0
    assert f"bayesnb {command}" in shown.out.partition("Examples")[2]
