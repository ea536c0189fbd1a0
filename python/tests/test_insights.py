"""What the estimator has from the command line besides labels: several labels, spans, explanations and figures."""

import json
import random

import numpy
import pytest
from conftest import EXAMPLES, prose, rows, run, sample
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import gramlet

TEXTS, LABELS = sample("train.tsv")
TESTS, TRUTH = sample("test.tsv")


@pytest.fixture(scope="module")
def loaded(models):
    return gramlet.Classifier.load(models / "languages.gram")


def requests(seed):
    chance = random.Random(seed)
    sets = [[label for label in (2, 10, 30) if chance.random() < 0.3] for _ in range(200)]
    return [f"{line} {' '.join(f'w{label}' for label in own[:2])}" for line, own in zip(prose(seed, 200), sets)], sets


def test_lists_matrices_and_parquet_give_one_classifier(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    (texts, sets), (tests, truth) = requests(1), requests(2)
    from_lists = gramlet.Classifier(multi_label=True).fit(texts, sets)
    from_lists.save(tmp_path / "ours.gram")
    parquet.write_table(arrow.table({"labels": sets, "text": texts}), tmp_path / "d.parquet")
    run("train", tmp_path / "d.parquet", "--multi-label", "-o", tmp_path / "theirs.gram")
    assert (tmp_path / "ours.gram").read_bytes() == (tmp_path / "theirs.gram").read_bytes()
    run("classify", tmp_path / "ours.gram", tmp_path / "d.parquet", "--annotate", "-o", tmp_path / "out.parquet")
    written = parquet.read_table(tmp_path / "out.parquet")["gramlet"].to_pylist()
    assert [sorted(map(int, row["labels"])) for row in written] == from_lists.predict(texts)

    binariser = MultiLabelBinarizer(classes=[2, 5, 10, 30])
    matrix, given = binariser.fit_transform(truth), binariser.transform(from_lists.predict(tests))
    [figures] = from_lists.evaluate(tests, truth)
    assert figures["micro_f1"] == pytest.approx(f1_score(matrix, given, average="micro"), abs=1e-6)
    assert figures["exact_match"] == pytest.approx(from_lists.score(tests, truth), abs=1e-6)

    from_matrix = gramlet.Classifier(multi_label=True).fit(texts, binariser.transform(sets))
    assert (from_matrix.predict(tests) == given).mean() > 0.98
    assert from_matrix.predict_proba(tests).shape == matrix.shape
    assert cross_val_score(from_matrix, texts, binariser.transform(sets), cv=2, scoring="f1_micro").min() > 0.9
    for several in (sets, matrix):
        with pytest.raises(ValueError, match="multi_label=True"):
            gramlet.Classifier().fit(texts, several)


def test_an_explanation_adds_up_and_keeps_text_as_text(loaded):
    text = "Waar is <script> die boek?"
    explanation = loaded.explain(text)
    logs = loaded.predict_log_proba([text])[0]
    assert explanation.scores.sum(axis=0) + explanation.baseline == pytest.approx(logs - logs.mean(), abs=1e-4)
    assert explanation.label == loaded.predict([text])[0]
    assert all(text[start:end] == token for token, start, end in explanation.tokens)
    page = explanation._repr_html_()
    assert "<script" not in page and "--hue" in page and "boek" in page


def test_top_features_and_spans_are_the_command_line_s(loaded, models, tmp_path):
    model = models / "languages.gram"
    listed = [json.loads(row) for row in run("explain", model, "--top", 2, "--json").splitlines()]
    assert [feature[:3] for feature in loaded.top_features(2)] == [
        (row["label"], row["member"], row["ngram"]) for row in listed
    ]
    text = " ".join(text for _, text in sorted(zip(TRUTH, TESTS)))
    (tmp_path / "d.txt").write_text(text)
    expected = [
        (row["label"], int(row["start"]), int(row["end"]))
        for row in rows("classify", model, tmp_path / "d.txt", "--spans")
    ]
    assert [span[:3] for span in loaded.spans(text)] == expected and len(expected) > 1


def test_evaluate_gives_the_command_line_s_rows(loaded, models):
    def printed(*arguments):
        return [json.loads(row) for row in run("evaluate", *arguments, "--json").splitlines()]

    assert loaded.evaluate(TESTS, TRUTH, reject=0.2, top=2) == printed(
        EXAMPLES / "test.tsv", "--model", models / "languages.gram", "--reject", 0.2, "--top", 2
    )
    assert gramlet.Classifier("lm").evaluate(TEXTS, LABELS, folds=3) == printed(
        EXAMPLES / "train.tsv", "--recipe", "lm", "--folds", 3
    )
    coins = [index % 2 for index in range(len(TEXTS))]
    guesser = gramlet.Classifier().fit(TEXTS[:40], coins[:40])
    expected = roc_auc_score(coins[40:], guesser.predict_proba(TEXTS[40:])[:, 1])
    assert guesser.evaluate(TEXTS[40:], coins[40:])[0]["auc"] == pytest.approx(expected, abs=1e-6)


def test_adapting_writes_the_command_line_s_file(tmp_path):
    shares = {"af": 0.5, "de": 0.25, "nl": 0.25}
    gramlet.Classifier().fit(TEXTS, LABELS, adapt_to=TESTS, expect_shares=shares).save(tmp_path / "ours.gram")
    flags = ["--adapt-to", EXAMPLES / "test.tsv", "--expect-shares", "af=0.5,de=0.25,nl=0.25"]
    run("train", EXAMPLES / "train.tsv", *flags, "-o", tmp_path / "theirs.gram")
    assert (tmp_path / "ours.gram").read_bytes() == (tmp_path / "theirs.gram").read_bytes()


def test_a_search_varies_an_order():
    recipes = [{"member": [{"lm": {"view": "char", "order": order}}]} for order in numpy.array([1, 3])]
    search = GridSearchCV(gramlet.Classifier(), {"recipe": recipes}, cv=3, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_params_ == {"recipe": recipes[1]}
    assert {feature.member for feature in search.best_estimator_.top_features(1)} == {"char3"}
    with pytest.raises(ValueError, match="ordr"):
        gramlet.Classifier({"member": [{"lm": {"view": "char", "ordr": 3}}]}).fit(TEXTS, LABELS)
