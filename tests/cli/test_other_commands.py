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


def test_report_marks_unseen_levels_and_matches_the_others_as_predict_does(run, birds):
    codes = {"zip": ["01234", "90210"] * 60, "ringed": [True, False] * 60, "brood": [1, 2, 3] * 40}
    birds.assign(**codes).to_csv("past.csv", index=False)
    rows = ["North,1234,TRUE,2.0", "NA,,,", "moon,01234,false,1", "east,777,maybe,9"]
    Path("new.csv").write_text("mass,site,zip,ringed,brood\n" + "".join(f"1,{row}\n" for row in rows))
    done = run("report past.csv --target species --categorical brood --plain --predict new.csv -o r.html")
    assert done.status == 0, done.err
    text = re.sub("<[^>]*>", "", Path("r.html").read_text(encoding="utf-8"))
    marks = re.findall("Never seen before, so skipped: (.*)", text)
    assert sorted(marks) == ["site: moon", "zip: 777, ringed: maybe and brood: 9"]
    assert "skipped in 2 rows" in text

    run("fit past.csv --target species --categorical brood -o m.bnb")
    predicted = run("predict m.bnb new.csv --no-intervals")
    ignored = [re.findall("Ignored column.*", outcome.err) for outcome in (done, predicted)]
    assert ignored[0] == ignored[1]
    assert len(ignored[0]) == 4


@pytest.mark.parametrize(
    ("command", "output", "better"),
    [
        ("predict m.bnb birds.csv", "p.xlsx", "p.csv"),
        ("predict m.bnb birds.csv", "p.PARQUET", "p.csv"),
        ("predict m.bnb birds.csv", "p.csv.gz", "p.csv"),
        ("report birds.csv --target species", "r.pdf", "r.html"),
        ("fit birds.csv --target species", "m.csv", "m.bnb"),
    ],
)
def test_an_output_named_for_another_format_is_refused(run, birds, command, output, better):
    refused = run(f"{command} -o {output}")
    assert (refused.status, Path(output).exists()) == (2, False)
    assert f"Name it {better}." in refused.err


@pytest.mark.parametrize("output", ["model", "model.v2", "M.BNB"])
def test_any_other_name_is_taken(run, birds, output):
    assert run(f"fit birds.csv --target species -o {output}").status == 0
    assert Path(output).exists()


def test_report_refuses_bad_new_rows_and_keeps_the_old_page(run, birds):
    Path("new.csv").write_text("mass,site\nheavy,north\n")
    Path("r.html").write_text("old")
    refused = run("report birds.csv --target species --predict new.csv -o r.html")
    assert (refused.status, Path("r.html").read_text()) == (2, "old")
    assert "'heavy' in row 2 of new.csv" in refused.err


@pytest.mark.slow
def test_check_passes_and_keeps_the_program_that_holds_its_rows_out_of_the_cache(run, birds, monkeypatch):
    written = []
    monkeypatch.setattr(
        "jax._src.compilation_cache.put_executable_and_time", lambda _, name, *rest: written.append(name)
    )
    done = run("check birds.csv --target species --drop mass")
    assert not {"jit_start", "jit_stride"}.intersection(written)
    assert done.status == 0, done.out + done.err
    assert "MCMC check: agrees" in done.out


def test_a_table_too_wide_to_check_gets_advice_in_flags(run, birds):
    birds.assign(**{f"copy{number}": birds["site"] for number in range(99)}).to_csv("wide.csv", index=False)
    refused = run("check wide.csv --target species")
    assert refused.status == 2
    assert "the limit is 100. Leave columns out with --drop" in refused.err


def test_check_refuses_a_concentration_of_0_in_terms_of_flags(run, birds):
    refused = run("check birds.csv --target species --concentration 0")
    assert refused.status == 2
    assert "check needs --concentration above 0" in refused.err


def test_a_failed_check_exits_with_1(run, birds, monkeypatch):
    monkeypatch.setattr(bnb.NaiveBayes, "check_mcmc", lambda *rows, **settings: SimpleNamespace(passed=False))
    assert run("check birds.csv --target species").status == 1


@pytest.mark.parametrize("command", ["", "fit", "predict", "report", "check"])
def test_help_shows_examples(run, command):
    shown = run(f"{command} --help")
    assert shown.status == 0
    assert f"bayesnb {command}" in shown.out.partition("Examples")[2]
