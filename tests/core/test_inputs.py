"""Tables as they come."""

from decimal import Decimal

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

import bayesnb as bnb
from tests.core.cases import FIXED, assert_same_model
from tests.core.oracle import Oracle

CASE = FIXED["aode"]
Y = [0, 0, 1, 1]
FORMS = {
    "pandas": lambda X: X,
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda X: X.astype({"soil": "category", "slope": "category"}),
    "odd index": lambda X: X.set_axis([7] * len(X)),
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(X).cast({"soil": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "arrow dictionaries": lambda X: pa.Table.from_pandas(X.astype({"soil": "category"})),
    "arrow batch": lambda X: pa.RecordBatch.from_pandas(X),
    "array": lambda X: X.to_numpy(),
    "rows": lambda X: X.astype(object).where(X.notna(), None).to_numpy().tolist(),
    "tuples": lambda X: list(X.itertuples(index=False)),
    "records": lambda X: X.to_dict("records"),
}


@pytest.fixture(scope="module")
def expected():
    X, y = CASE.rows()
    return Oracle(X, y, CASE.columns).log_joint(X[:9])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_mixed_table(form, expected):
    X, y = CASE.rows()
    for train, query in [(form(X), form(X[:9])), (X, form(X[:9])), (form(X), X[:9])]:
        found = bnb.NaiveBayes().fit(train, y).predict_joint_log_proba(query)
        assert (type(found), found.dtype) == (np.ndarray, np.float64)
        assert_allclose(found, expected)


@pytest.mark.parametrize(
    "form",
    [jnp.asarray, np.float32, np.uint8, np.asfortranarray, np.ma.masked_invalid, np.ndarray.tolist, pd.DataFrame],
)
@pytest.mark.parametrize("family", [bnb.Gaussian(), bnb.Poisson(), bnb.Categorical(), bnb.Bernoulli()], ids=repr)
def test_every_form_of_numbers(form, family):
    X, y = FIXED["poisson"].rows(gaps=0)
    expected = Oracle(X, y, dict.fromkeys(X, family)).log_joint(X[:3])
    model = bnb.NaiveBayes(columns=family).fit(form(X.to_numpy()), y)
    assert_allclose(model.predict_joint_log_proba(form(X.to_numpy()[:3])), expected)
    assert list(model.families_) == (["0", "1"] if form is pd.DataFrame else ["x0", "x1"])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok"])
@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_a_sparse_matrix_is_one_multinomial(layout, dtype):
    X = np.array([[100, 0, 100], [100, 1, 0], [0, 100, 2], [0, 0, 0]], dtype=dtype)
    frame = pd.DataFrame(X.astype(int))
    expected = Oracle(frame, Y, {(0, 1, 2): bnb.Multinomial()}).log_joint(frame)
    for matrix in (sparse.coo_array(X).asformat(layout), sparse.coo_matrix(X).asformat(layout)):
        model = bnb.NaiveBayes().fit(matrix, Y)
        assert model.families_ == {"counts": bnb.Multinomial()}
        assert_allclose(model.predict_joint_log_proba(matrix), expected)
        assert_allclose(model.predict_joint_log_proba(X), expected)


@pytest.mark.parametrize("family", [bnb.Multinomial(), bnb.Bernoulli(1)])
def test_repeated_zero_and_missing_entries_of_a_sparse_matrix(family):
    matrix = sparse.csr_array(([1, 1, 0, np.nan, 3, 2], [1, 1, 0, 0, 1, 0], [0, 3, 5, 6, 6]), shape=(4, 2))
    dense, stored = np.array([[0, 2], [np.nan, 3], [2, 0], [0, 0]]), matrix.data.copy()
    ours, reference = (bnb.NaiveBayes(columns=family).fit(X, Y) for X in (matrix, dense))
    assert_allclose(ours.predict_joint_log_proba(matrix), reference.predict_joint_log_proba(dense))
    assert_allclose(ours.loo(matrix, Y).proba, reference.loo(dense, Y).proba)
    assert_array_equal(matrix.data, stored)


@pytest.mark.parametrize(
    "form", [list, tuple, np.array, pd.Series, pl.Series, pa.array, lambda own: pa.chunked_array([own])]
)
def test_every_form_of_documents_labels_and_weights(form):
    model = bnb.NaiveBayes(columns=bnb.Text()).fit(form(["a b", "b"]), form(["x", "w"]), form([3.0, 1.0]))
    assert model.classes_.tolist() == ["w", "x"]
    assert_allclose(np.exp(model.predict_joint_log_proba(form(["a"]))), [[2 / 6 * 1 / 3, 4 / 6 * 4 / 8]])
    assert model.score(form(["a", "a"]), form(["x", "w"])) == 0.5


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([10, 10, 9, 9], [9, 10]),
        (np.array([2.0, 2.0, -1.0, -1.0]), [-1, 2]),
        ([True, True, False, False], [False, True]),
        (pd.Series(pd.Categorical(list("zzaa"), categories=["z", "unused", "a"])), ["a", "z"]),
        (pd.Series([5, 5, 1, 1], dtype="Int64", index=[3, 2, 1, 0]), [1, 5]),
        (jnp.array([1, 1, 0, 0]), [0, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:X and y have the same index")
def test_classes_are_sorted_and_keep_their_type(y, classes):
    X = pd.DataFrame({"x": list("uuvv")})
    model = bnb.NaiveBayes().fit(X, y)
    assert model.classes_.tolist() == classes
    assert model.predict(X).tolist() == np.asarray(y).tolist()
    assert model.score(X, y) == 1


def test_a_column_of_labels_gets_scikit_learns_warning():
    with pytest.warns(DataConversionWarning):
        assert bnb.NaiveBayes().fit(list("uuvv"), pd.DataFrame({"y": Y})).predict(["v"]).tolist() == [1]


def test_columns_are_matched_by_name(expected):
    X, y = CASE.rows()
    query = X.iloc[:9, ::-1].assign(when=pd.Timestamp("2020-01-01"))
    assert_allclose(bnb.NaiveBayes().fit(X, y).predict_joint_log_proba(query), expected)


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_other_libraries_columns_are_matched_by_name(form, expected):
    X, y = CASE.rows()
    assert_allclose(bnb.NaiveBayes().fit(X, y).predict_joint_log_proba(form(X.iloc[:9, ::-1])), expected)


def test_a_dropped_column_may_hold_anything_or_be_absent(expected):
    X, y = CASE.rows()
    model = bnb.NaiveBayes(columns={"when": "drop"}).fit(X.assign(when=pd.Timestamp("2020-01-01")), y)
    assert_allclose(model.predict_joint_log_proba(X[:9]), expected)


@pytest.mark.parametrize(
    ("cells", "family"),
    [
        ([0, 1, 0, 1], bnb.Gaussian),
        ([1, 2.5, None, np.float32(3)], bnb.Gaussian),
        ([Decimal("1.5"), Decimal(2), None, Decimal(3)], bnb.Gaussian),
        (["1", "2", "3", "4"], bnb.Categorical),
        ([True, False, True, True], bnb.Categorical),
        ([True, False, None, True], bnb.Categorical),
        (pd.Categorical([1, 2, 3, 3]), bnb.Categorical),
        (pd.cut([1, 2, 3, 4], 2), bnb.Categorical),
    ],
)
def test_the_type_alone_chooses_the_family(cells, family):
    assert type(bnb.NaiveBayes().fit(pd.DataFrame({"x": cells}), Y).families_["x"]) is family


@pytest.mark.parametrize(("cells", "family"), [(["a", "b"], bnb.Categorical), ([1.0, 2.0], bnb.Gaussian)])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_in_a_stream_the_first_cell_that_is_present_decides(cells, family, gap):
    model = bnb.NaiveBayes().partial_fit(pd.DataFrame({"x": [gap, gap]}), [0, 1])
    later = pd.DataFrame({"x": cells})
    assert type(model.partial_fit(later, [0, 1]).families_["x"]) is family
    assert_same_model(model, bnb.NaiveBayes().fit(pd.DataFrame({"x": [None, None, *cells]}), [0, 1, 0, 1]), later)


def test_undeclared_levels_are_sorted_and_declared_ones_keep_their_order():
    model = bnb.NaiveBayes(columns={1: bnb.Categorical(["z", "m", "a"])}).fit([["z", "a"], ["a", "z"]], [0, 1])
    assert [own.levels for own in model.families_.values()] == [("a", "z"), ("z", "m", "a")]


def test_a_whole_number_is_one_level_as_an_int_or_a_float():
    model = bnb.NaiveBayes(columns=bnb.Categorical()).fit(np.array([[1.0], [np.nan], [2.0], [2.0]]), Y)
    assert_allclose(model.predict_proba(np.array([[1]])), [[8 / 11, 3 / 11]])


def test_a_long_array_of_small_integers():
    X = np.random.default_rng(0).choice([0, 3, 4, 9], (70_000, 2))
    X[-1], y = 7, np.arange(70_000) % 3
    models = [bnb.NaiveBayes(columns=bnb.Categorical()).fit(own, y) for own in (X, X.astype(float))]
    assert_same_model(*models, X[-5:])


def test_several_multinomials_are_numbered():
    model = bnb.NaiveBayes(columns={(0, 1): bnb.Multinomial(), ("x2", "x3"): bnb.Multinomial()}).fit(np.eye(4), Y)
    assert list(model.families_) == ["counts1", "counts2"]


def test_a_row_of_weight_zero_is_no_row():
    model = bnb.NaiveBayes().fit([["a"], ["b"], ["c"]], [0, 1, 2], sample_weight=[1, 1, 0])
    assert_same_model(model, bnb.NaiveBayes().fit([["a"], ["b"]], [0, 1]), [["a"]])


def test_no_rows_give_empty_answers():
    case = FIXED["mixed"]
    X, y = case.rows()
    model = case.model().fit(X, y)
    assert model.predict(X[:0]).shape == (0,)
    assert model.predict_interval(X[:0]).lower.shape == model.explain(X[:0]).shape == (0, 3)
    assert_same_model(model.partial_fit(X[:0], y[:0]), case.model().fit(X, y), X)


def test_labels_whose_index_is_in_another_order_give_a_warning():
    X, y = pd.DataFrame({"size": [1.0, 2.0, 3.0, 5.0]}), pd.Series([0, 0, 1, 1])
    with pytest.warns(bnb.BayesNBWarning, match="another order"):
        bnb.NaiveBayes().fit(X.iloc[[2, 0, 3, 1]], y)


def test_one_row_as_a_series_is_named_as_such():
    X = pd.DataFrame({"size": [1.0, 2.0, 3.0, 5.0], "colour": list("aabb")})
    with pytest.raises(bnb.BayesNBError, match="one row as a Series"):
        bnb.NaiveBayes().fit(X, [0, 0, 1, 1]).predict(X.iloc[0])


@pytest.mark.filterwarnings("ignore::bayesnb.errors.UnseenLevelWarning")
@pytest.mark.parametrize(
    "rows",
    [
        np.array([[3, 1], [1, 0], [7, 1], [9, 5]]),
        np.array([[3, 0.5], [1, 0], [np.nan, 0.5], [9, 5]]),
        np.array([["b", "x"], ["a", "y"], ["c", "x"], ["d", "x"]]),
        np.array([["b", True], ["a", False], [None, True], ["d", 1]], dtype=object),
    ],
    ids=lambda rows: rows.dtype.kind,
)
def test_a_row_alone_is_read_as_it_is_among_others(rows):
    model = bnb.NaiveBayes(columns=bnb.Categorical()).fit(rows[:3], [0, 1, 1])
    alone = [model.predict_proba(row[None])[0] for row in rows]
    np.testing.assert_allclose(alone, model.predict_proba(rows), rtol=1e-12)
