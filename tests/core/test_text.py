"""Raw text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import bayesnb as bnb
from tests.core.cases import forest


def vocabulary(documents, **params):
    summary = bnb.NaiveBayes(columns=bnb.Text(**params)).fit(documents, [0] * len(documents)).summary()
    return set(summary.level.dropna())


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("Free, FREE prize!", {"free", "prize"}),
        ("Café naïve Straße", {"café", "naïve", "straße"}),
        ("cafe\u0301 café", {"café"}),
        ("Привет, мир", {"привет", "мир"}),
        ("नमस्ते दुनिया", {"नमस्ते", "दुनिया"}),
        ("很好吃，快", {"很", "好", "吃", "快", "很好", "好吃"}),
        ("すしが好き", {"す", "し", "が", "好", "き", "すし", "しが", "が好", "好き"}),
        ("免费WiFi ｗｉｆｉ", {"免", "费", "免费", "wifi"}),
    ],
)
def test_words_with_and_without_spaces(document, expected):
    assert vocabulary([document]) == expected


def test_a_tokenizer_of_the_users_own():
    assert vocabulary(["New York;Oslo", "Oslo"], tokenizer=lambda text: text.split(";")) == {"New York", "Oslo"}


@pytest.mark.parametrize(
    ("family", "vectoriser", "reference"),
    [
        (bnb.Text(), CountVectorizer, naive_bayes.MultinomialNB),
        (bnb.Text(weighting="tfidf"), TfidfVectorizer, naive_bayes.MultinomialNB),
        (bnb.Text("bernoulli"), CountVectorizer, naive_bayes.BernoulliNB),
    ],
)
def test_the_plugin_is_scikit_learns_pipeline(family, vectoriser, reference):
    X, y = forest(gaps=0)
    query, words = [*X.note[:9], "unknown bark", ""], vectoriser()
    expected = reference().fit(words.fit_transform(X.note), y).predict_joint_log_proba(words.transform(query))
    model = bnb.NaiveBayes(columns=family, predictive="plugin", class_concentration=0).fit(X.note, y)
    assert_allclose(model.predict_joint_log_proba(query), expected, rtol=1e-10)


def test_fractional_weights_use_the_dirichlet_multinomial_formula():
    X, query = np.array([[0.5, 0, 1.25], [0.1, 2, 0]]), np.array([0.3, 0, 1.7])
    alpha, total = X + 1, X.sum(axis=1) + 3
    words = (special.gammaln(alpha + query) - special.gammaln(alpha)).sum(axis=1)
    expected = np.log(0.5) + words - special.gammaln(total + 2) + special.gammaln(total)
    model = bnb.NaiveBayes().fit(sparse.csr_array(X), [0, 1])
    assert_allclose(model.predict_joint_log_proba([query])[0], expected, rtol=1e-12)


def test_a_late_word_takes_the_idf_of_a_word_in_no_document():
    model = bnb.NaiveBayes(columns=bnb.Text(weighting="tfidf")).fit(["old", "old", "old"], [0, 0, 0])
    summary = model.partial_fit(["old new"], [1]).summary().query("label == 1 and column == 'x0'")
    idf = np.array([np.log(4) + 1, 1])
    alpha = 1 + idf / np.linalg.norm(idf)
    assert summary.level.tolist() == ["new", "old"]
    assert_allclose(summary["mean"], alpha / alpha.sum())


def test_an_empty_document_is_evidence_only_for_bernoulli_events():
    model = bnb.NaiveBayes(columns=bnb.Text("bernoulli")).fit(["a b", "a"], [0, 1])
    assert_allclose(model.predict_proba(["", None]), [[1 / 3, 2 / 3], [1 / 2, 1 / 2]])


@pytest.mark.parametrize("family", [bnb.Text(), bnb.Text("bernoulli"), bnb.Text(weighting="tfidf")])
def test_a_stream_may_start_without_a_word(family):
    model = bnb.NaiveBayes(columns=family).partial_fit(["", None], [0, 1])
    assert_allclose(model.predict_interval(["spam"]).proba, [[0.5, 0.5]])
    assert model.partial_fit(["ham", "spam"], [0, 1]).predict(["spam", "ham"]).tolist() == [1, 0]


def test_a_text_is_explained_word_by_word():
    X = pd.DataFrame({"note": ["a a b", "b c"], "kind": ["u", "v"]})
    model = bnb.NaiveBayes(columns={"note": bnb.Text()}).fit(X, [0, 1])
    terms = np.exp(model.explain([["a c a z", "u"]]).loc[0])
    assert terms.index.tolist() == [
        ("(prior)", "(prior)"),
        ("note", "a"),
        ("note", "c"),
        ("note", "(rest)"),
        ("kind", "u"),
    ]
    assert_allclose(terms.loc["note"].prod(), [3 * 4 * 1 / (6 * 7 * 8), 1 * 2 * 2 / (5 * 6 * 7)])
    assert_allclose(terms.loc["note", "c"], [1 / 6, 2 / 5])
    assert_allclose(terms.loc["kind", "u"], [2 / 3, 1 / 3])


@pytest.mark.filterwarnings("error")
def test_tfidf_weights_under_the_predictive_for_counts_give_a_warning():
    documents, y = ["free prize now", "free entry", "lunch at noon", "see you at lunch"], [1, 1, 0, 0]
    weights = TfidfVectorizer().fit_transform(documents)
    of_text = bnb.NaiveBayes(columns=bnb.Text(weighting="tfidf"))
    for model, X in [(bnb.MultinomialNB(), weights), (bnb.ComplementNB(), weights.toarray()), (of_text, documents)]:
        with pytest.warns(bnb.BayesNBWarning, match="tf-idf.*predictive='plugin'"):
            model.fit(X, y)
        model.set_params(predictive="plugin").fit(X, y)
    bnb.MultinomialNB().fit(CountVectorizer().fit_transform(documents).astype(float), y, [0.5, 1, 1, 1])
