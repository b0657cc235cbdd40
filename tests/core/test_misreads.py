"""Tables in memory that are easily taken for something else."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import bayesnb as bnb
from tests.core.cases import assert_same_model
from tests.core.test_text import vocabulary

Y = [0, 0, 1, 1]
NUMBERS = np.array([[1.0, 20], [2, 10], [5, 40], [7, 30]])
RECORDS = [{"size": 1.0, "colour": "red"}, {"size": 2.0}, {"size": 5.0, "colour": "blue"}, {"colour": "blue"}]
BIG = 2**60


@pytest.mark.parametrize("form", [list, pd.DataFrame, pl.DataFrame])
def test_a_column_that_comes_late_is_named(form):
    model = bnb.NaiveBayes().partial_fit(form([{"size": 1.0}, {"size": 2.0}]), [0, 1])
    with pytest.warns(bnb.BayesNBWarning, match="column 'colour', which the first batch lacked"):
        model.partial_fit(form([{"size": 3.0, "colour": "red"}]), [0])
    assert model.class_count_.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("fitted", "asked", "lacking"),
    [
        ([10, 20], [20, 99], "10"),
        ([10, 20], [30, 40], "10"),
        ([10, 20], [10, 99], "20"),
        ([0, 1], [1, 2], "0"),
        ([0, 1], [0, 5], "1"),
        ([1, 2], [0, 1], "2"),
        (["a", 20], [20, "b"], "a"),
        (["a", "b"], ["b", 0], "a"),
        ([("a", 1), ("a", 2)], [("a", 1), ("b", 2)], "2"),
        ([10], [20], "10"),
    ],
)
def test_labels_that_are_no_strings_are_names_too(fitted, asked, lacking):
    values = NUMBERS[:, : len(fitted)]
    model = bnb.NaiveBayes().fit(pd.DataFrame(values, columns=fitted), Y)
    with pytest.raises(bnb.BayesNBError, match=f"lacks the column .*{lacking}.*, which"):
        model.predict(pd.DataFrame(values, columns=asked))


def test_columns_that_are_only_numbered_go_by_position():
    frame = pd.DataFrame(NUMBERS, columns=[10, 20])
    model = bnb.NaiveBayes().fit(frame, Y)
    expected = bnb.NaiveBayes().fit(NUMBERS, Y).predict_proba(frame)
    for query in (frame[[20, 10]], NUMBERS, pd.DataFrame(NUMBERS)):
        assert_allclose(model.predict_proba(query), expected)
    assert bnb.NaiveBayes().fit(frame[[10]], Y).predict(frame[10]).tolist() == Y


@pytest.mark.parametrize("form", [list, tuple])
def test_a_key_that_a_lone_row_lacks_is_a_missing_cell(form):
    model, rows = bnb.NaiveBayes().fit(form(RECORDS), Y), [*RECORDS, {}]
    alone = [model.predict_proba(form([row]))[0] for row in rows]
    assert_allclose(alone, model.predict_proba(pd.DataFrame(rows)))
    stream = bnb.NaiveBayes()
    for row, label in zip(RECORDS, Y, strict=True):
        stream.partial_fit(form([row]), [label])
    assert_same_model(stream, model, RECORDS)


@pytest.mark.parametrize(
    ("row", "message"), [({"size": 1, "Color": "red"}, "Did you mean 'colour'"), ({"mass": 1}, "none of the keys")]
)
def test_a_key_that_may_be_a_slip_is_told(row, message):
    with pytest.warns(bnb.BayesNBWarning, match=message):
        bnb.NaiveBayes().fit(RECORDS, Y).predict([row])


@pytest.mark.parametrize(
    ("mark", "form", "columns"),
    [(True, list, None), (1, list, None), ("yes", list, None), (1, list, bnb.Bernoulli()), (True, pd.DataFrame, None)],
)
def test_rows_that_hold_only_what_is_present(mark, form, columns):
    rows = [{"fun": mark}, {"fun": mark, "long": mark}, {"dull": mark}, {"dull": mark, "long": mark}]
    with pytest.warns(bnb.BayesNBWarning, match="'fun', 'long', 'dull'.*State absence as False"):
        bnb.NaiveBayes(columns=columns).fit(form(rows), Y)


def test_the_advice_on_absence_works():
    rows = pd.DataFrame([{"fun": True}, {"fun": True}, {"dull": True}, {"dull": True}]).fillna(False)
    assert_allclose(bnb.NaiveBayes().fit(rows, Y).predict_proba(rows[:1]), [[0.9, 0.1]])


@pytest.mark.parametrize(
    "form",
    [
        lambda cells: pl.DataFrame({"x": cells}),
        lambda cells: pl.DataFrame({"x": cells}, schema={"x": pl.UInt64}),
        lambda cells: pl.Series("x", cells),
        lambda cells: pa.table({"x": cells}),
        lambda cells: pa.table({"x": pa.array(cells).dictionary_encode()}),
        lambda cells: pa.record_batch({"x": cells}),
        lambda cells: pd.DataFrame({"x": pd.array(cells, "Int64")}),
        lambda cells: [{"x": cell and Decimal(cell)} for cell in cells],
        lambda cells: [{"x": cell} if cell else {} for cell in cells],
        lambda cells: np.ma.masked_equal([[cell or 0] for cell in cells], 0),
    ],
)
def test_long_integers_beside_a_null_stay_apart(form):
    model = bnb.NaiveBayes(columns=bnb.Categorical()).fit(form([BIG, None, BIG + 1, BIG + 1]), Y)
    assert [family.levels for family in model.families_.values()] == [(BIG, BIG + 1)]
    assert_allclose(model.predict_proba(form([BIG, None]))[:, 0], [8 / 11, 1 / 2])


def test_long_integers_stay_apart_as_classes():
    labels = [1, 1, 2**63, 2**63 + 1]
    assert bnb.NaiveBayes().fit(NUMBERS, labels).classes_.tolist() == labels[1:]


@pytest.mark.parametrize("labels", [[0, 0, 9, 1], [0.0, 0.0, 9.0, 1.0], list("aazb")])
def test_a_masked_label_is_a_missing_one(labels):
    hidden, model = np.ma.array(labels, mask=[0, 0, 1, 0]), bnb.NaiveBayes().fit(NUMBERS, np.ma.array(labels))
    for method in (model.fit, model.partial_fit, model.score):
        with pytest.raises(bnb.BayesNBError, match="label of row 2 is missing"):
            method(NUMBERS, hidden)


def test_masked_weights_and_rows():
    with pytest.raises(bnb.BayesNBError, match="sample_weight holds nan in row 1"):
        bnb.NaiveBayes().fit(NUMBERS, Y, np.ma.array([1, 9, 1, 1], mask=[0, 1, 0, 0]))
    expected = bnb.NaiveBayes().fit(np.where(NUMBERS == 40, np.nan, NUMBERS), Y)
    assert_same_model(bnb.NaiveBayes().fit(list(np.ma.masked_equal(NUMBERS, 40)), Y), expected, NUMBERS)


def test_weights_whose_index_is_in_another_order_give_a_warning():
    with pytest.warns(bnb.BayesNBWarning, match="X and sample_weight have the same index in another order"):
        bnb.NaiveBayes().fit(pd.DataFrame(NUMBERS), Y, pd.Series([1, 2, 3, 4])[::-1])


@pytest.mark.parametrize("model", [bnb.NaiveBayes, bnb.MultinomialNB, bnb.BernoulliNB])
def test_a_sparse_frame_is_its_sparse_matrix(model):
    matrix = sparse.random_array((20_000, 300), density=0.002, rng=0, format="csr").ceil().astype(int)
    frame, y = pd.DataFrame.sparse.from_spmatrix(matrix).add_prefix("w"), np.arange(20_000) % 2
    expected = model().fit(matrix, y).predict_proba(matrix)
    tracemalloc.start()
    fitted = model().fit(frame, y)
    found, peak = fitted.predict_proba(frame.iloc[:, ::-1]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected)
    assert peak < 20_000 * 300
    assert fitted.feature_names_in_[0] == "w0"


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize("columns", [bnb.Gaussian(), {("a", "b"): bnb.Multinomial(), "c": bnb.Categorical()}])
def test_sparse_columns_may_be_declared_as_anything(columns, fill):
    dense = pd.DataFrame({"a": [0, 2, np.nan, 1], "b": [3.0, 0, 0, 1], "c": [0.0, 1, 1, 1]}, index=list("pqrs"))
    frame = dense.astype(pd.SparseDtype(float, fill))
    model = bnb.NaiveBayes(columns=columns).fit(frame, Y)
    assert_allclose(model.predict_proba(frame), bnb.NaiveBayes(columns=columns).fit(dense, Y).predict_proba(dense))
    assert model.predict_interval(frame, draws=10).index.tolist() == list("pqrs")


@pytest.mark.parametrize("unseen", "\xad\u200b\u200c\u200d\u200e\u2060\ufeff\u034f\ufe0f\U000e0041")
def test_an_invisible_character_splits_no_word(unseen):
    assert vocabulary([f"vi{unseen}agra viagra{unseen} 很{unseen}好"]) == {"viagra", "很", "好", "很好"}


@pytest.mark.parametrize("spellings", ["İZMİR izmir İzmir I\u0307zmir", "IŞIK ışık", "ΟΔΟΣ οδος", "هٰذا هٰـذا"])
def test_capitals_and_marks_make_no_other_word(spellings):
    assert len(vocabulary([spellings])) == 1


def test_score_takes_a_new_label_for_a_miss_and_refuses_another_type():
    model = bnb.NaiveBayes().fit(NUMBERS, Y)
    assert model.score(NUMBERS, [0, 7, 1, 1], [1, 2, 0, 1]) == 0.5
    with pytest.raises(bnb.BayesNBError, match="mix text"):
        model.score(NUMBERS, list("0011"))
