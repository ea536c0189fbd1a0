"""Mixing, shrinking and asking, against the command line."""

import pytest
from conftest import prose, rows, run

import gramlet


@pytest.fixture
def test_file(tmp_path):
    (tmp_path / "test.txt").write_text("\n".join(prose(5, 50)) + "\n")
    return tmp_path / "test.txt"


def test_vocabulary_and_size(models, tmp_path):
    words = ["é1", "é2", "é30", "new"]
    (tmp_path / "words").write_text("\n".join(words))
    for function, source in [(gramlet.build, "corpus.txt"), (gramlet.convert, "lm.arpa")]:
        flags = ["--vocabulary", tmp_path / "words", "--max-size", "6K", "--compact", "-o", tmp_path / "theirs.gram"]
        run(function.__name__, models / source, *flags)
        for vocabulary in (tmp_path / "words", set(words)):
            model = function(models / source, tmp_path / "m.gram", vocabulary=vocabulary, max_size="6K", compact=True)
            assert model.vocabulary == sorted(words)
            assert (tmp_path / "m.gram").read_bytes() == (tmp_path / "theirs.gram").read_bytes()
        with pytest.raises(ValueError, match="max_size="):
            function(models / source, max_size=10)
        with pytest.raises(ValueError, match="input"):
            function(models / source, tmp_path / "words", vocabulary=tmp_path / "words")


def test_mix(models, tmp_path, test_file):
    new = gramlet.build(prose(7, 500), order=2)
    new.save(tmp_path / "new.gram")
    printed = rows("mix", models / "lm.arpa", tmp_path / "new.gram", "--tune", test_file, "-o", tmp_path / "m.gram")
    weights = gramlet.tune_weights([models / "lm.arpa", new], prose(5, 50))
    assert weights == pytest.approx([float(row["weight"]) for row in printed], abs=1e-5)
    for keywords in ({"weights": weights}, {"tune": test_file}):
        gramlet.mix([models / "lm.arpa", new], **keywords).save(tmp_path / "ours.gram")
        assert (tmp_path / "ours.gram").read_bytes() == (tmp_path / "m.gram").read_bytes()
    with pytest.raises(ValueError, match="weights or tune"):
        gramlet.mix([new, new])


def test_questions(models, test_file):
    path, lines = models / "lm.gram", prose(5, 50)
    model = gramlet.Model(path)
    [row] = rows("perplexity", path, "--on", test_file)
    assert model.bits_per_byte(lines) == pytest.approx(float(row["bits_per_byte"]), rel=1e-5)

    printed = [(row["token"], float(row["log10"])) for row in rows("next", path, test_file, "--top=3", "--prefix=é2")]
    assert [pytest.approx(pair, abs=1e-5) for line in lines for pair in model.next(line, 3, prefix="é2")] == printed

    assert (
        model.generate(9, seed=2, prompt="é1")
        == run("generate", path, "--count=9", "--seed=2", "--prompt=é1").splitlines()
    )

    tokens = [(line, token) for line in lines for token in model.per_token(line)]
    assert all(line[token.start : token.end] == token.token.replace("</s>", "") for line, token in tokens)
    printed = [float(row["log10"]) for row in rows("score", path, test_file, "--per-token")]
    assert [token.log10 for _, token in tokens] == pytest.approx(printed, abs=1e-5)
