"""The command line's figures from Python, in datatrove and datasets, and its Parquet as Arrow reads it."""

import datetime
import decimal
import gzip
import json

import pytest
from conftest import prose, rows, run, sample

import gramlet

TEXTS = [*("\n".join(prose(seed, seed % 4)) for seed in range(1, 200)), "é1\r\né2 é3\n", "<s> é1 </s>", "new words"]


@pytest.fixture
def expected(models, tmp_path):
    """The rows of `gramlet score` for the documents in the folder `crawl`."""
    (tmp_path / "crawl").mkdir()
    lines = (json.dumps({"id": str(number), "text": text}) for number, text in enumerate(TEXTS))
    (tmp_path / "crawl/0.jsonl").write_text("\n".join(lines))
    table = rows("score", models / "lm.gram", tmp_path / "crawl", "--against", models / "other.gram")
    return [pytest.approx({name: float(row[name]) for name in gramlet.Score._fields}, abs=1e-6) for row in table]


@pytest.fixture
def pair(models):
    return gramlet.Model(models / "lm.gram"), gramlet.Model(models / "other.gram")


def test_one_document(pair, expected):
    model, other = pair
    scores = [model.score_document(text, against=other) for text in TEXTS]
    assert [score._asdict() for score in scores] == expected
    assert [model.score_document(text) for text in TEXTS] == [score._replace(difference=None) for score in scores]
    with pytest.raises(ValueError, match="prepare text differently"):
        model.score_document("a", against=gramlet.build(["a"], unit="char"))


def test_datasets_map(pair, expected):
    datasets = pytest.importorskip("datasets")
    model, other = pair
    table = datasets.Dataset.from_dict({"text": TEXTS})
    scored = table.map(lambda batch: model.score_documents(batch["text"], against=other), batched=True, num_proc=2)
    assert scored.remove_columns("text").to_list() == expected


def test_a_datatrove_pipeline(pair, expected, tmp_path):
    executor = pytest.importorskip("datatrove.executor")
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    model, other = pair

    def score(documents, rank, world_size):
        for document in documents:
            document.metadata = model.score_document(document.text, against=other)._asdict()
            yield document

    steps = [JsonlReader(str(tmp_path / "crawl")), score, JsonlWriter(str(tmp_path / "out"))]
    executor.LocalPipelineExecutor(steps, tasks=2, logging_dir=str(tmp_path / "logs"), start_method="fork").run()
    records = map(json.loads, gzip.decompress((tmp_path / "out/00000.jsonl.gz").read_bytes()).splitlines())
    # datatrove passes over a document with no text.
    assert [record["metadata"] for record in records] == [
        row for row, text in zip(expected, TEXTS, strict=True) if text
    ]


@pytest.mark.parametrize(("compression", "int96"), [("snappy", False), ("zstd", True), ("gzip", False)])
def test_parquet_keeps_every_column(models, tmp_path, compression, int96):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    texts = sample("test.tsv")[0] * 8

    def record(number, text):
        return {
            "id": number,
            "page": {"body": text, "links": [[f"l{link}", None] for link in range(number % 4)] or None},
            "flag": None if number % 5 == 0 else number % 2 == 0,
            "seen": datetime.datetime(2020, 1, 1 + number % 28),
            "price": decimal.Decimal(number) / 100,
            "weight": number / 7,
            "raw": bytes([255, number % 256]),
        }

    table = arrow.Table.from_pylist([record(number, text) for number, text in enumerate(texts)])
    shard = tmp_path / "0.parquet"
    parquet.write_table(table, shard, compression=compression, row_group_size=50, use_deprecated_int96_timestamps=int96)
    line = ["classify", models / "languages.gram", shard, "--text", "page.body", "--top", 2]
    run(*line, "--annotate", "--split", "-o", tmp_path / "out")
    original, verdicts = parquet.read_table(shard), rows(*line)
    for label in ("af", "de", "nl"):
        own = [number for number, row in enumerate(verdicts) if row["label"] == label]
        written = parquet.ParquetFile(tmp_path / "out" / label / "0.parquet")
        assert written.metadata.row_group(0).column(0).compression == compression.upper()
        assert written.read().drop_columns("gramlet").equals(original.take(own))
        seconds = [(row["label_2"], row["probability_2"]) for row in written.read()["gramlet"].to_pylist()]
        assert seconds == [
            (verdicts[row]["label_2"], pytest.approx(float(verdicts[row]["probability_2"]))) for row in own
        ]
