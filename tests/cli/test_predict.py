from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesnb as bnb
from bayesnb.cli import predict
from bayesnb.files import delimited

LI_HANG = Path(__file__).parents[1] / "data" / "li-hang.csv"


@pytest.fixture
def model(birds, tmp_path):
    fitted = bnb.NaiveBayes().fit(birds[["mass", "site"]], birds["species"])
    fitted.save(tmp_path / "m.bnb")
    return fitted


def test_the_textbook_answer(run):
    run("fit --target y --categorical x1 -o m.bnb", LI_HANG)
    Path("new.csv").write_text("X2;x1\nS;2.0\n")
    answer = run("predict m.bnb new.csv").table
    assert list(answer) == ["prediction", "p_-1", "lower_-1", "upper_-1", "p_1", "lower_1", "upper_1"]
    assert answer.iloc[0, :4].tolist() == [
        -1,
        pytest.approx(28 / 43),
        pytest.approx(0.23, abs=0.04),
        pytest.approx(0.95, abs=0.03),
    ]


def test_a_streamed_file_gets_the_library_s_intervals(run, birds, model, monkeypatch):
    monkeypatch.setattr(predict, "_RESULT_CELLS", 60)
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 500)
    assert run("predict m.bnb birds.csv --prob 0.5 --keep species -o out.csv").out == ""
    answer, expected = pd.read_csv("out.csv"), model.predict_interval(birds, prob=0.5)
    assert answer["species"].tolist() == birds["species"].tolist()
    assert answer["prediction"].tolist() == model.predict(birds).tolist()
    for part, values in {"p": expected.proba, "lower": expected.lower, "upper": expected.upper}.items():
        np.testing.assert_allclose(answer.filter(regex=f"^{part}_"), values, atol=1e-12)


def test_without_intervals(run, birds, model):
    answer = run("predict m.bnb birds.csv --no-intervals").table
    assert list(answer) == ["prediction", "p_auk", "p_gull", "p_tern"]
    np.testing.assert_allclose(answer.iloc[:, 1:], model.predict_proba(birds))


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet"])
def test_a_model_from_python_reads_any_format(run, form):
    rows = pd.DataFrame(
        {
            "grade": [1, 2, 3, 1],
            "owner": [True, False, True, True],
            "zip": ["01", "1", "NA", "01"],
            "visits": [0, 3, 1, 2],
            "u": [2, 0, 1, 1],
            "v": [0, 4, 1, 0],
            "note": list("wxyz"),
        }
    )
    columns = {"grade": bnb.Categorical(), "visits": bnb.Poisson(), ("u", "v"): bnb.Multinomial(), "note": "drop"}
    fitted = bnb.NaiveBayes(columns=columns).fit(rows, [True, False, False, True])
    fitted.save("m.bnb")
    new = rows.drop(columns="note")
    {"csv": new.to_csv, "xlsx": new.to_excel, "parquet": new.to_parquet}[form](f"new.{form}", index=False)
    done = run(f"predict m.bnb new.{form}")
    np.testing.assert_allclose(done.table["p_True"], fitted.predict_proba(rows)[:, 1])
    assert done.err == ""


def test_a_model_of_an_array_reads_numbered_columns(run):
    rows = np.array([[0, 1], [1, 1], [1, 0], [0, 0]])
    fitted = bnb.BernoulliNB().fit(rows, [0, 0, 1, 1])
    fitted.save("m.bnb")
    Path("new.csv").write_text("x1,x0\nTRUE,0\nfalse,1\n")
    np.testing.assert_allclose(run("predict m.bnb new.csv").table["p_0"], fitted.predict_proba(rows[[0, 2]])[:, 0])


def test_other_classes_share_what_a_prevalence_leaves(run, model):
    Path("new.csv").write_text("mass,site\nNA,NA\n")
    answer = run("predict m.bnb new.csv --prevalence Auk=10%").table
    np.testing.assert_allclose(answer.filter(regex="^p_").iloc[0], [0.1, 0.9 * 41 / 62, 0.9 * 21 / 62])


def test_a_loss_table_turns_predictions_into_actions(run, birds, model):
    Path("loss.csv").write_text("action,tern,gull,auk\nauk,9,1,0\ngull,9,0,1\ntern,0,1,1\nlook again,.4,.4,.4\n")
    answer = run("predict m.bnb birds.csv --loss loss.csv").table
    risk = model.predict_proba(birds) @ np.array([[0, 1, 9], [1, 0, 9], [1, 1, 0], [0.4, 0.4, 0.4]]).T
    np.testing.assert_allclose(answer.filter(regex="^risk_"), risk)
    assert (
        answer["prediction"].tolist() == np.array(["auk", "gull", "tern", "look again"])[risk.argmin(axis=1)].tolist()
    )
    assert answer["most_likely"].tolist() == model.predict(birds).tolist()


def test_formulas_stay_text(run):
    Path("t.csv").write_text("x,=note,prediction,y\n-5,@cmd,old,=1+1\n-4,-2,old,=1+1\n4,-2,old,b\n5,-2,old,b\n")
    run("fit t.csv --target y --drop =note,prediction -o m.bnb")
    header, first, *_ = run("predict m.bnb t.csv --keep x --keep =note --keep prediction").rows
    assert header[:4] == ["x", "'=note", "prediction (kept)", "prediction"]
    assert first[:4] == ["-5", "'@cmd", "old", "'=1+1"]


def test_a_table_without_rows_gives_the_header(run, model):
    Path("new.csv").write_text("mass,site\n")
    assert [row[0] for row in run("predict m.bnb new.csv").rows] == ["prediction"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("m.bnb late.csv", "'heavy' in row 202 of late.csv"),
        ("m.bnb misspelt.csv", "no column 'site'. Did you mean 'sites'?"),
        ("birds.csv birds.csv", "birds.csv"),
        ("m.bnb other.csv", "no column 'mass', 'site'. The model needs each column"),
        ("m.bnb birds.csv --keep ring", "no column 'ring'"),
        ("m.bnb birds.csv --prob 90", "between 0 and 1"),
        ("m.bnb birds.csv --prevalence gul=0.1", "Did you mean 'gull'?"),
        ("m.bnb birds.csv --prevalence gull", "LABEL=P"),
        ("m.bnb birds.csv --prevalence gull=0.1 --prevalence gull=0.2", "twice"),
        ("m.bnb birds.csv --prevalence gull=0.6 --prevalence auk=0.6", "add up to 1.2"),
        ("m.bnb birds.csv --loss misspelt.csv", "the classes are"),
    ],
)
def test_bad_input_exits_with_2_and_keeps_the_old_output(run, model, monkeypatch, tmp_path, line, message):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 500)
    Path("late.csv").write_text("mass,site\n" + "1,east\n" * 200 + "heavy,east\n")
    Path("misspelt.csv").write_text("mass,sites\n1,east\n")
    Path("other.csv").write_text("body,label\nhello,ham\n")
    Path("out.csv").write_text("old")
    before = set(tmp_path.iterdir())
    refused = run(f"predict {line} -o out.csv")
    assert refused.status == 2
    assert message in refused.err
    assert (Path("out.csv").read_text(), set(tmp_path.iterdir())) == ("old", before)
