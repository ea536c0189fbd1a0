"""Prints the seconds that one job takes from Python, for interfaces.rs, in whose folder it runs."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gramlet
from gramlet import Classifier, Model


def labelled(name: str) -> tuple[list[str], list[str]]:
    rows = [line.partition(" ") for line in Path(name).read_text(encoding="utf-8").split("\n")[:-1]]
    return [text for _, _, text in rows], [label.removeprefix("__label__") for label, _, _ in rows]


def each(call: Callable[[str], Any], texts: list[str]) -> None:
    for text in texts:
        call(text)


def main(job: str) -> None:
    train, test = labelled("train.txt"), labelled("test.txt")
    texts = test[0]
    jobs: dict[str, Callable[[], Any]] = {
        "train": lambda: Classifier().fit(*train).save("out.gram"),
        "classify": lambda: Classifier.load("classifier.gram").predict_proba(texts),
        "classify --spans": lambda: each(Classifier.load("classifier.gram").spans, texts),
        "evaluate": lambda: Classifier.load("classifier.gram").evaluate(*test),
        "explain": lambda: each(Classifier.load("classifier.gram").explain, texts),
        "build": lambda: gramlet.build(train[0], "out.gram", order=3),
        "score": lambda: Model("train.gram").score_documents(texts),
        "perplexity": lambda: Model("train.gram").bits_per_byte(texts),
        "next": lambda: each(Model("train.gram").next, texts),
        "generate": lambda: Model("train.gram").generate(1000),
        "mix": lambda: gramlet.mix(["train.gram", "test.gram"], "out.gram", weights=[1, 1]),
        "convert": lambda: gramlet.convert("train.gram", "out.gram", compact=True),
    }
    start = time.perf_counter()
    jobs[job]()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1])
