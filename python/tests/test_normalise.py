"""The styles of `normalise`, against the code of the projects that they are named for."""

import random
import unicodedata

import pytest

import gramlet

cc_net = pytest.importorskip("cc_net.text_normalizer")
datatrove = pytest.importorskip("datatrove.utils.perplexity")

PEERS = {
    "ccnet": cc_net.normalize,
    # edugp/kenlm is no package. It has a copy of CCNet's function, and calls it so.
    "edugp": lambda text: cc_net.normalize(text, accent=False, case=False),
    "datatrove": datatrove.KenlmModel("wikipedia", "en").normalize,
}


def texts():
    """Every character of the first plane that Unicode 3.2 had, and seeded mixtures of those that interact."""
    plane = [chr(code) for code in range(0x10000) if unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Cs")]
    stable = [each for each in plane if unicodedata.ucd_3_2_0.category(each) == unicodedata.category(each)]
    awkward = "aZ9 09.,\t\n\x1c\x85\xa0\u0301\u0663\u060c\u066b\u2396\u2397\u2398\u03a3\u0130\u2014\uff11\uff0c\uff0eÉ"
    chance = random.Random(1)
    mixtures = ["".join(chance.choices(awkward, k=chance.randrange(12))) for _ in range(5000)]
    return [f"1{character}2" for character in stable] + mixtures


@pytest.mark.parametrize("style", PEERS)
def test_a_style_gives_the_text_that_its_project_does(style):
    raw = texts()
    normal = [PEERS[style](text) for text in raw]
    styled = gramlet.build(raw, order=3, normalise=style)
    plain = gramlet.build(normal, order=3)
    assert styled.score_batch(raw).tolist() == plain.score_batch(normal).tolist()
