"""Real pyctcdecode, which needs NumPy 1 and so has a folder of its own, named by GRAMLET_PYCTCDECODE."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gramlet

DECODE = """
import json, multiprocessing, sys, numpy
from pyctcdecode import build_ctcdecoder

path, *words = sys.argv[1:]
decoder = build_ctcdecoder(["", " ", *"é0123456789"], path, unigrams=words or None)
logits = [numpy.random.default_rng(seed).normal(scale=3, size=(30, 13)) for seed in range(4)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert decoder.decode_batch(pool, logits) == [decoder.decode(one) for one in logits]
print(json.dumps([[beam[0], float(beam[-1] - beam[-2])] for one in logits for beam in decoder.decode_beams(one)[:5]]))
"""


def decode(package, preamble, folder, *arguments):
    """In a process that can import pyctcdecode and one package more."""
    if "GRAMLET_PYCTCDECODE" not in os.environ:
        pytest.skip("GRAMLET_PYCTCDECODE is not set")
    source = Path(package.__file__)
    source = source.parent if source.name == "__init__.py" else source
    folder.mkdir()
    (folder / source.name).symlink_to(source)
    environment = {"PYTHONPATH": f"{folder}:{os.environ['GRAMLET_PYCTCDECODE']}"}
    command = [sys.executable, "-S", "-c", preamble + DECODE, *arguments]
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def test_it_decodes_as_with_kenlm(models, tmp_path):
    expected = decode(pytest.importorskip("kenlm"), "", tmp_path / "kenlm", models / "lm.arpa")
    assert len({score for _, score in expected}) > 4
    preamble = """
import gramlet, importlib.util
assert not importlib.util.find_spec("kenlm")
gramlet.install_as_kenlm()
"""
    # It reads the words of an ARPA file itself, marks and all.
    words = ["<unk>", "<s>", "</s>", *gramlet.Model(models / "lm.gram").vocabulary]
    for name, arguments in [("lm.arpa", []), ("lm.gram", words)]:
        found = decode(gramlet, preamble, tmp_path / name, models / name, *arguments)
        assert found == [pytest.approx(beam, abs=1e-4) for beam in expected]


def test_a_late_call_is_an_error():
    pytest.importorskip("kenlm")
    with pytest.raises(RuntimeError, match="already imported"):
        gramlet.install_as_kenlm()
