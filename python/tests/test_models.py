"""Building, and scoring in batches."""

import json
import os
import pickle
import shutil
import sqlite3
import subprocess
import warnings

import numpy
import pandas
import pyarrow
import pytest
from conftest import prose, rows

import gramlet

TEXTS = [*prose(3, 20_000), "é1\né2 é3"]
CONTAINERS = {
    "list": list,
    "generator": iter,
    "bytes": lambda texts: [text.encode() for text in texts],
    "numpy": numpy.array,
    "series": pandas.Series,
    "objects": lambda texts: pandas.Series(texts, dtype=object, index=range(len(texts), 0, -1)),
    "categories": lambda texts: pandas.Series(texts, dtype="category"),
    "frame": lambda texts: pandas.DataFrame({"text": texts}),
    "arrow": lambda texts: pyarrow.array(["cut off", *texts])[1:],
    "views": lambda texts: pyarrow.array(texts, pyarrow.string_view()),
    "chunks": lambda texts: pyarrow.chunked_array([texts[:1], [], texts[1:]], pyarrow.large_string()),
    "table": lambda texts: pyarrow.table({"text": texts}),
}


@pytest.fixture
def model(models):
    return gramlet.Model(models / "lm.gram")


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("texts", [TEXTS, TEXTS[:3], [""], []], ids=["many", "few", "blank", "none"])
def test_batches_equal_the_loop(model, container, texts):
    assert model.score_batch(container(texts)).tolist() == [model.score(text) for text in texts]


def test_options_of_batches(model, models, tmp_path):
    assert model.score_batch(TEXTS, eos=False, threads=3).tolist() == [model.score(text, eos=False) for text in TEXTS]
    assert model.perplexity_batch(TEXTS) == pytest.approx([model.perplexity(text) for text in TEXTS])
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    expected = [float(row["perplexity"]) for row in rows("score", models / "lm.gram", tmp_path / "t.jsonl")]
    assert model.perplexity_batch(TEXTS, by_line=True) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "not one str"),
        ({"text": ["a"]}, "not one dict"),
        ([*TEXTS, None], f"index {len(TEXTS)}"),
        (pandas.Series(["a", None]), "index 1"),
        (pyarrow.array(["a", None]), "index 1"),
        (pyarrow.array([1]), "not int"),
        (["\ud800"], "index 0.*surrogate"),
        (pandas.DataFrame({"a": ["x"], "b": ["y"]}), "one column"),
    ],
)
def test_what_is_no_column_of_text_is_refused(model, texts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.score_batch(texts)


def test_a_foreign_model_of_characters_takes_no_batch_until_told_how(tmp_path):
    gramlet.build(["a b <sp> c d", "b c <sp> e"] * 3 + [" ".join("abcdefghijklmnopqrstuvwxyz")], tmp_path / "m.arpa")
    text = (tmp_path / "m.arpa").read_text()
    (tmp_path / "m.arpa").write_text(text[text.index("\\data\\") :])
    spaced = gramlet.Model(tmp_path / "m.arpa")
    with pytest.raises(ValueError, match="unit"):
        spaced.score_batch(["ab cd"])
    copied = pickle.loads(pickle.dumps(gramlet.Model(tmp_path / "m.arpa", unit="char")))
    assert copied.score_batch(["ab cd"]) == [spaced.score("a b <sp> c d")]


def test_a_batch_of_unknown_tokens_gets_one_warning(tmp_path):
    path = tmp_path / "m.arpa"
    model = gramlet.build(["THE RED FOX", "THE RED HEN"], path)
    pickled = pickle.dumps(model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        expected = model.score_batch(["THE RED FOX"])
        assert gramlet.Model(path, normalise="upper").score_batch(["the red fox"]) == expected
        assert not caught
        for _ in range(2):
            model.perplexity_batch(["the red fox"])
    assert ['normalise="upper"' in str(warning.message) for warning in caught] == [True]
    assert pickle.dumps(model) == pickled


@pytest.mark.parametrize("name", ["m.gram", "m.arpa", "m.bin", "large.bin"])
def test_a_pickle_follows_the_contents_of_its_file(name, tmp_path):
    if name.endswith(".bin") and not shutil.which("build_binary"):
        pytest.skip("build_binary is not on the path")
    path = tmp_path / name

    def pickle_of(texts):
        if name.endswith(".bin"):
            gramlet.build(texts, tmp_path / "m.arpa", order=2)
            slots = "80" if name == "large.bin" else "2"
            subprocess.run(["build_binary", "-p", slots, tmp_path / "m.arpa", path], check=True, capture_output=True)
        else:
            gramlet.build(texts, path, order=2)
        os.utime(path, (0, 0))
        return pickle.dumps(gramlet.Model(path))

    texts = prose(1, 2000)
    first = pickle_of(texts)
    assert pickle_of(texts) == first
    # Only a file that is too large to be read whole is also known by its time.
    path.touch()
    assert (pickle.dumps(gramlet.Model(path)) != first) == (name == "large.bin")
    assert pickle.loads(first).score("é1") == gramlet.Model(path).score("é1")
    assert pickle_of(texts + texts[:300]) != first
    with pytest.raises(OSError, match="changed after"):
        pickle.loads(first)


def test_file_names_are_not_taken_for_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("red fox")
    (tmp_path / "my books").mkdir()
    for names in (["a.txt", "typo.txt"], ["a.txt", "typo"], ["absent/b.jsonl.gz"], ["my books"], [b"a.txt"]):
        for container in (list, tuple, set, numpy.array, pandas.Series):
            with pytest.raises(ValueError, match="names a file"):
                gramlet.build(container(names))
    for texts in (iter(["a.txt"]), ["a.txt", "red fox", "red hen"], ["see a.txt", "."]):
        assert "a.txt" in gramlet.build(texts)


def test_every_source_builds_the_command_line_s_model(models, tmp_path):
    path, lines = models / "corpus.txt", prose(1, 3000)
    database = sqlite3.connect(":memory:")
    database.execute("create table t (text)").executemany("insert into t values (?)", zip(lines))
    cursor = (text for (text,) in database.execute("select text from t"))
    with path.open() as file:
        for source in (path, str(path), [path], lines, file, cursor, pandas.Series(lines)):
            gramlet.build(source, tmp_path / "m.gram", order=4, prune=[0, 0, 1], memory="1M")
            assert (tmp_path / "m.gram").read_bytes() == (models / "lm.gram").read_bytes()


def test_a_model_with_no_file_pickles_and_saves(tmp_path):
    model = gramlet.build(["red fox", "red hen"], order=2)
    pickle.loads(pickle.dumps(model)).save(tmp_path / "m.gram")
    assert gramlet.Model(tmp_path / "m.gram").perplexity("red owl") == pytest.approx(4.8075, abs=1e-3)


def test_a_failed_build_leaves_the_old_file(models, tmp_path):
    def failing():
        yield from TEXTS
        raise KeyError("mine")

    output = tmp_path / "m.gram"
    output.write_text("old")
    for source, options, kind, message in [
        (failing(), {}, KeyError, "mine"),
        (tmp_path / "absent", {}, FileNotFoundError, "absent"),
        (output, {}, ValueError, "both input and output"),
        ([str(models / "corpus.txt")], {}, ValueError, "names a file"),
        ([], {}, ValueError, "no "),
        (TEXTS * 30, {"order": 0}, ValueError, "order is 0"),
        (TEXTS, {"ordre": 3}, ValueError, "ordre"),
    ]:
        with pytest.raises(kind, match=message):
            gramlet.build(source, output, **options)
        assert output.read_text() == "old"
