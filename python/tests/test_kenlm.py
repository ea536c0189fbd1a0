"""`import gramlet as kenlm`, against the real module."""

import copy
import pickle
import shutil
import subprocess
import sys

import numpy
import pytest
from conftest import prose

import gramlet

kenlm = pytest.importorskip("kenlm")
SENTENCES = [
    *prose(2, 200),
    "new words",
    "é1 <s> é2 </s> <unk>",
    " é1\té2\né3\r\n",
    "é1\xa0é2",
    "é1 é2".encode(),
    b"\xff",
]


@pytest.fixture(params=["lm.gram", "lm.arpa", "probing", "trie"])
def pair(request, models):
    path = models / request.param
    if not path.exists():
        if not shutil.which("build_binary"):
            pytest.skip("KenLM's build_binary is not on the path")
        subprocess.run(["build_binary", request.param, models / "lm.arpa", path], check=True, capture_output=True)
    return gramlet.Model(str(path)), kenlm.Model(str(models / "lm.arpa"))


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [1, 0])
def test_sentences(pair, bos, eos):
    ours, theirs = pair
    for sentence in SENTENCES:
        assert ours.score(sentence, bos=bos, eos=eos) == pytest.approx(theirs.score(sentence, bos, eos), abs=1e-4)
        assert ours.perplexity(sentence) == pytest.approx(theirs.perplexity(sentence), rel=1e-4)
        expected = [pytest.approx(token, abs=1e-5) for token in theirs.full_scores(sentence, bos, eos)]
        assert list(ours.full_scores(sentence, bos, eos)) == expected


def test_vocabulary(pair):
    ours, theirs = pair
    assert ours.order == theirs.order
    for word in ["é1", "é1".encode(), "new", "", "é1 é2", "<s>", "</s>", "<unk>", "x" * 100]:
        assert (word in ours) == (word in theirs), word


@pytest.mark.parametrize("start", ["BeginSentenceWrite", "NullContextWrite"])
def test_word_by_word(pair, start):
    def walk(module, model, sentence):
        state, following = module.State(), module.State()
        getattr(model, start)(state)
        for word in [*sentence.split(), "</s>"]:
            full = model.BaseFullScore(state, word, following)
            yield model.BaseScore(state, word, module.State()), full.log_prob, full.ngram_length, full.oov
            state, following = following, state

    for sentence in SENTENCES[:-2]:
        expected = [pytest.approx(step, abs=1e-5) for step in walk(kenlm, pair[1], sentence)]
        assert list(walk(gramlet, pair[0], sentence)) == expected


def test_states_merge_only_where_kenlm_s_do(pair):
    def firsts(module, model):
        seen, state = {}, module.State()
        for word in " ".join(prose(6, 300)).split():
            model.BaseScore(copy.copy(state), word, state)
            yield seen.setdefault(copy.copy(state), len(seen))

    ours, theirs = list(firsts(gramlet, pair[0])), list(firsts(kenlm, pair[1]))
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) < 0.7 * len(ours)


def test_states_compare_and_copy(pair):
    def after(*words):
        state = gramlet.State()
        for word in words:
            pair[0].BaseScore(state, word, state)
        return state

    assert len({after("é2", "new", "é1"), after("é3", "new", "é1"), copy.deepcopy(after("é2", "new", "é1"))}) == 1
    assert (after("é1") < after("é2")) != (after("é2") < after("é1"))


class Named(gramlet.LanguageModel):
    def __init__(self, name, folder):
        config = gramlet.Config()
        config.load_method = gramlet.LoadMethod.LAZY
        super().__init__(folder / "lm.arpa", config)
        self.name = name


def test_subclasses_pickle_by_path(models):
    theirs, pickled = kenlm.Model(str(models / "lm.arpa")), pickle.dumps(Named("mine", models))
    ours = pickle.loads(pickled)
    assert len(pickled) < 1000
    assert (ours.name, ours.path, repr(ours)) == ("mine", theirs.path, repr(theirs))
    assert ours.score("é1") == pytest.approx(theirs.score("é1"))


def test_errors_are_of_the_same_kinds(models):
    for module in (gramlet, kenlm):
        for name in ("absent", "corpus.txt"):
            with pytest.raises(OSError, match=name):
                module.Model(str(models / name))
        with pytest.raises(TypeError):
            module.Model(str(models / "lm.arpa")).score(None)


@pytest.mark.parametrize("flags", ["probing", "trie", "-q 8 -b 7 -a 255 trie"])
def test_decoders_open_our_binaries(models, tmp_path, flags):
    if not shutil.which("build_binary"):
        pytest.skip("KenLM's build_binary is not on the path")
    ours, theirs = tmp_path / "ours.bin", tmp_path / "theirs.bin"
    # From the .gram file, which KenLM itself could not have read.
    for program, source, binary in [
        ([sys.executable, "-m", "gramlet", "build_binary"], "lm.gram", ours),
        (["build_binary"], "lm.arpa", theirs),
    ]:
        subprocess.run([*program, *flags.split(), models / source, binary], check=True, capture_output=True)
    scores = [[list(kenlm.Model(str(path)).full_scores(line)) for line in SENTENCES[:20]] for path in (ours, theirs)]
    assert scores[0] == scores[1]
    hypotheses = decode(ours)
    assert hypotheses == decode(theirs)
    assert len({lm_score for _, lm_score in hypotheses}) > 1


def decode(path):
    """flashlight-text's hypotheses for seeded emissions, each with its score under the language model."""
    decoding = pytest.importorskip("flashlight.lib.text.decoder")
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    tokens = ["-", *sorted({word for line in prose(2, 20) for word in line.split()})]
    emissions = numpy.random.default_rng(1).normal(size=(12, len(tokens))).astype(numpy.float32)
    options = decoding.LexiconFreeDecoderOptions(20, len(tokens), 50, 1, 0, False, decoding.CriterionType.CTC)
    decoder = decoding.LexiconFreeDecoder(options, KenLM(str(path), Dictionary(tokens)), 0, 0, [])
    results = decoder.decode(emissions.ctypes.data, *emissions.shape)
    return sorted((result.tokens, result.lmScore) for result in results)
