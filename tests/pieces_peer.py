"""Trains a piece model and a KenLM model here, and prints what the two libraries make of a test set."""

import json
import subprocess
import sys
from pathlib import Path

import kenlm
import sentencepiece


def texts(name):
    lines = Path(sys.argv[1], name).read_text(encoding="utf-8").split("\n")
    return [line.partition(" ")[2] for line in lines if line]


train = texts("train.txt")[:9000:3]
test = [*texts("test.txt"), "", "  two  spaces\tand ｗｉｄｅ ﬁ ① e\u0301 \u200b <b>the</b> 😂😂 …  "]
test += [text.replace("e", "\0e", 2).replace("n ", "n\0😂\0 ") for text in test[::20]]
settings = dict(setting.split("=") for setting in sys.argv[2:])
with open("sp.model", "wb") as file:
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(train), model_writer=file, vocab_size=3000, minloglevel=2, **settings
    )
splitter = sentencepiece.SentencePieceProcessor(model_file="sp.model")
split = "".join(" ".join(splitter.encode_as_pieces(text)) + "\n" for text in train)
build = "lmplz -o 3 -S 40M -T . --discount_fallback | build_binary /dev/stdin m.bin"
subprocess.run(build, shell=True, input=split.encode(), check=True, capture_output=True)
model = kenlm.Model("m.bin")

Path("test.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in test))
print("log10\ttokens")
for text in test:
    scores = [score for score, _, _ in model.full_scores(" ".join(splitter.encode_as_pieces(text)))]
    print(f"{sum(scores)}\t{len(scores)}")
