"""Real PySpark with executors in processes of their own, against the command line."""

import json
import os
import shutil
import sys

import pytest
from conftest import prose, rows, run, sample

pyspark = pytest.importorskip("pyspark")
from gramlet import spark

TEXTS = [*prose(5, 300), *sample("test.tsv")[0], "é1\né2 é3"]


@pytest.fixture(scope="module")
def frame():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_HOME=pyspark.__path__[0])
    builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
    with builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", 50).getOrCreate() as session:
        yield session.createDataFrame([(text,) for text in [*TEXTS, None]], "text string")


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    return tmp_path / "t.jsonl"


def collect(frame, column):
    *results, last = [row[0] for row in frame.select(column).collect()]
    assert last is None
    return results


def assert_scores(frame, model, documents, **keywords):
    expected = rows("score", model, documents, *(f"--{name}={value}" for name, value in keywords.items()))
    for found, row in zip(collect(frame, spark.score("text", model, **keywords)), expected, strict=True):
        assert found.asDict() == pytest.approx({name: float(row[name]) for name in found.asDict()}, abs=1e-6)


@pytest.mark.parametrize("name", ["lm.gram", "lm.arpa"])
def test_scores(frame, models, documents, name):
    assert_scores(frame, models / name, documents)


@pytest.mark.parametrize("style", ["edugp", "upper"])
def test_styles(frame, models, documents, style):
    assert_scores(frame, models / "lm.arpa", documents, normalise=style)


def test_verdicts(frame, models, documents):
    model = models / "languages.gram"
    expected = rows("classify", model, documents, "--prior", "even")
    for found, row in zip(collect(frame, spark.classify(frame.text, model, prior="even")), expected, strict=True):
        assert found.label == row["label"]
        assert found.probabilities == pytest.approx(
            {key: float(row[f"p_{key}"]) for key in ("af", "de", "nl")}, abs=1e-5
        )


def test_against_and_the_best_share(frame, models, documents):
    model, other = models / "lm.gram", models / "other.gram"
    assert_scores(frame, model, documents, against=other)
    scored = frame.dropna().select("text", spark.score("text", model, against=other)).cache()
    [threshold] = scored.select("score.*").approxQuantile("difference", [0.3], 0.0001)
    kept = rows("score", model, documents, "--against", other, "--keep", "30%")
    assert threshold == pytest.approx(max(float(row["difference"]) for row in kept), abs=0.01)


def test_top_only_and_reject(frame, models, documents):
    model = models / "languages.gram"
    expected = rows("classify", model, documents, "--top", 1, "--only", "nl,de", "--reject", 0.05)
    found = collect(frame, spark.classify("text", model, top=1, only=["nl", "de"], reject=0.05))
    assert [verdict.label for verdict in found] == [row["label"] for row in expected]
    assert {verdict.label for verdict in found} == {"?", "de", "nl"}
    for verdict, row in zip(found, expected, strict=True):
        assert [*verdict.probabilities.values()] == [verdict.probability] == [pytest.approx(float(row["probability"]))]


def test_a_model_is_shipped_once_until_it_changes(frame, models, documents, tmp_path):
    model, context = shutil.copy(models / "lm.gram", tmp_path), frame.sparkSession.sparkContext
    before = len(context.listFiles)
    for _ in range(2):
        assert_scores(frame, model, documents)
    assert len(context.listFiles) == before + 1
    run("build", documents, "-o", model)
    assert_scores(frame, model, documents)
