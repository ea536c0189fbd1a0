"""The scikit-learn estimator."""

import pickle
import warnings

import numpy
import pandas
import pytest
from conftest import EXAMPLES, rows, sample
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import gramlet

TEXTS, LABELS = sample("train.tsv")
TESTS, TRUTH = sample("test.tsv")


def test_files_and_verdicts_are_the_command_line_s(models, tmp_path):
    gramlet.Classifier().fit(TEXTS, LABELS).save(tmp_path / "m.gram")
    assert (tmp_path / "m.gram").read_bytes() == (models / "languages.gram").read_bytes()
    loaded = gramlet.Classifier.load(models / "languages.gram")
    verdicts = rows("classify", models / "languages.gram", EXAMPLES / "test.tsv")
    expected = [[float(row[f"p_{label}"]) for label in loaded.classes_] for row in verdicts]
    assert loaded.predict(TESTS).tolist() == TRUTH
    assert loaded.predict_proba(TESTS) == pytest.approx(numpy.array(expected), abs=1e-5)
    assert loaded.predict_proba([]).shape == (0, 3)


def test_the_top_labels_are_the_command_line_s(models):
    loaded = gramlet.Classifier.load(models / "languages.gram")
    verdicts = rows("classify", models / "languages.gram", EXAMPLES / "test.tsv", "--top", "2")
    labels, probabilities = loaded.predict_top(TESTS, 2)
    assert labels.tolist() == [[row["label"], row["label_2"]] for row in verdicts]
    assert probabilities[:, 1] == pytest.approx([float(row["probability_2"]) for row in verdicts], rel=1e-5)
    assert loaded.predict_top(TESTS, 99)[0].shape == (len(TESTS), 3)
    assert loaded.predict_top([], 2)[1].shape == (0, 2)
    with pytest.raises(ValueError, match="1 or more"):
        loaded.predict_top(TESTS, 0)


def test_only_and_reject_are_the_command_line_s(models):
    loaded = gramlet.Classifier.load(models / "languages.gram")
    verdicts = rows("classify", models / "languages.gram", EXAMPLES / "test.tsv", "--only", "nl,af", "--reject", 0.1)
    labels = loaded.predict(TESTS, only=["nl", "af"], reject=0.1)
    assert labels.tolist() == [None if row["label"] == "?" else row["label"] for row in verdicts]
    assert set(labels) == {None, "af", "nl"}
    for found, row in zip(loaded.predict_proba(TESTS, only=["nl", "af"]), verdicts, strict=True):
        assert found == pytest.approx([float(row["p_af"]), 0, float(row["p_nl"])], abs=1e-6)


def test_fit_warns_only_if_it_cannot_calibrate():
    with pytest.warns(UserWarning, match="not calibrated"):
        fitted = gramlet.Classifier().fit(["red fox", "blue hen"], ["a", "b"])
    assert fitted.predict(["blue hen", "red fox"]).tolist() == ["b", "a"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gramlet.Classifier().fit(TEXTS, LABELS)


def test_in_scikit_learn_s_tools():
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame[["text"]]), gramlet.Classifier())
    assert cross_val_score(pipeline, pandas.DataFrame({"text": TEXTS, "other": 0}), LABELS, cv=3).min() > 0.8
    grid = {"recipe": ["lm-shapes", "lm", "abi-textcat"]}
    search = GridSearchCV(gramlet.Classifier(), grid, scoring="neg_log_loss", cv=3, n_jobs=2, error_score="raise")
    assert search.fit(TEXTS, LABELS).best_params_ == {"recipe": "lm"}


@pytest.mark.parametrize(
    "names", [(10, 2, -1), ("b", "C", "a"), (" x", "A", "é"), (False, False, True), (1.0, 20.0, 3.0)]
)
def test_labels_keep_their_type_and_order(names):
    rename = dict(zip(("nl", "af", "de"), names, strict=True))
    fitted = pickle.loads(pickle.dumps(gramlet.Classifier().fit(TEXTS, [rename[label] for label in LABELS])))
    expected = [rename[label] for label in TRUTH]
    assert fitted.classes_.tolist() == sorted(set(names))
    assert fitted.predict(TESTS).tolist() == fitted.classes_[fitted.predict_proba(TESTS).argmax(1)].tolist() == expected


def test_a_pickle_of_version_0_1_gives_its_rows():
    fixtures = EXAMPLES.parent / "tests/fixtures/v1"
    parameters = {"recipe": "lm", "lowercase": False, "seed": 0, "prior": "training", "threads": None}
    files = {"vectors": None, "clusters": None, "lexicon": (), "pairs": None}
    model = gramlet._native.Classifier((fixtures / "lm.gram").read_bytes())
    fitted = {"_model": model, "classes_": numpy.array(["af", "de", "nl"]), "_columns": [0, 1, 2]}
    saved = gramlet.Classifier.__new__(gramlet.Classifier)
    vars(saved).update(parameters | files | fitted)
    loaded = pickle.loads(pickle.dumps(saved))
    texts, expected = (pandas.read_csv(fixtures / name, sep="\t", quoting=3) for name in ("test.tsv", "lm.tsv"))
    assert loaded.predict(texts.text.fillna("")).tolist() == expected.label.tolist()
    assert loaded.get_params() == gramlet.Classifier("lm").get_params()


def test_nothing_of_an_earlier_call_or_fit_stays():
    classifier = gramlet.Classifier("lm").fit(TEXTS, LABELS)
    whole = classifier.explain(TESTS[0]).probabilities
    assert list(classifier.explain(TESTS[0], only=["de", "nl"]).probabilities) == ["de", "nl"]
    assert classifier.explain(TESTS[0]).probabilities == whole
    rename = {"nl": 10, "af": 2, "de": -1}
    classifier.fit(TEXTS, [rename[label] for label in LABELS])
    assert classifier.predict(TESTS).tolist() == [rename[label] for label in TRUTH]


def columns_of(numbers):
    """The same whole numbers, in each way that a data frame may hold them."""
    yield numpy.array([numpy.int64(number) for number in numbers], dtype=object)
    for dtype in ("int64", "float64", "Int64", "Float64", "category", "int64[pyarrow]", object):
        yield pandas.Series(numbers, dtype=dtype)


def saved(path, labels, **extras):
    gramlet.Classifier().fit(TEXTS, labels, **extras).save(path)
    return path.read_bytes()


def test_whole_numbers_are_the_same_labels_in_any_column(tmp_path):
    numbers = [("nl", "af", "de").index(label) for label in LABELS]
    expected = saved(tmp_path / "m.gram", [str(number) for number in numbers])
    for labels in columns_of(numbers):
        assert saved(tmp_path / "m.gram", labels) == expected, labels.dtype
    assert gramlet.Classifier().fit(TEXTS, pandas.Series(numbers, dtype="Int64")).classes_.dtype.kind == "i"


def test_numbered_authors_are_used_in_any_column(tmp_path):
    path, numbers = tmp_path / "m.gram", [index // 9 for index in range(len(TEXTS))]
    expected = saved(path, LABELS, authors=[str(number) for number in numbers])
    assert expected != saved(path, LABELS)
    for authors in columns_of(numbers):
        assert saved(path, LABELS, authors=authors) == expected, authors.dtype
    long = [None, *(2**60 + number for number in numbers[1:])]
    spelled = [number and str(number) for number in long]
    assert saved(path, LABELS, authors=pandas.Series(long, dtype="Int64")) == saved(path, LABELS, authors=spelled)


def test_authors_and_unlabelled_text_are_used(tmp_path):
    def content(**extras):
        gramlet.Classifier("lm-clusters").fit(TEXTS, LABELS, **extras).save(tmp_path / "m.gram")
        return (tmp_path / "m.gram").read_bytes()

    plain = content()
    assert plain == content(authors=[None] * len(TEXTS))
    assert plain != content(authors=[index // 9 for index in range(len(TEXTS))])
    assert plain != content(unlabelled=TESTS * 2)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, LABELS[1:], "72 texts and 71 labels"),
        ({}, [], "72 texts and 0 labels"),
        ({}, ["NL", *LABELS[1:]], "letter case"),
        ({}, [None, *LABELS[1:]], "index 0 has no label"),
        ({}, pandas.Series([*LABELS[1:], None], dtype="string"), "index 71 has no label"),
        ({}, [float("nan"), *LABELS[1:]], "index 0 has no label"),
        ({}, pandas.Series([0, 1] * 35 + [1, None], dtype="Int64"), "index 71 has no label"),
        ({}, ["0", "1"] * 35 + ["1", "NA"], "line 72: the document has no label"),
        ({}, ["one"] * 72, "two classes"),
        ({}, numpy.linspace(0, 1, 72), "continuous"),
        ({"recipe": "nothing"}, LABELS, "no recipe"),
        ({"vectors": "words.vec"}, LABELS, "no use of vectors"),
        ({"prior": "flat"}, LABELS, "even"),
    ],
)
def test_mistakes_are_value_errors(settings, labels, message):
    with pytest.raises(ValueError, match=message):
        gramlet.Classifier(**settings).fit(TEXTS, labels).predict(TESTS)


def test_unfitted_and_wrong_files(models):
    with pytest.raises(NotFittedError):
        gramlet.Classifier().predict(TESTS)
    with pytest.raises(ValueError, match="is a language model"):
        gramlet.Classifier.load(models / "lm.gram")
