"""The Python package beside the `kenlm` module, on one core, and its throughput on Spark.

Usage: package.py MODEL.gram KENLM.binary TEST.txt [CLASSIFIER.gram]. With a classifier, Spark is timed too.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import gramlet

RUNS = 3


def medians(calls: dict[str, Callable[[], Any]]) -> dict[str, tuple[float, Any]]:
    """The seconds and the result of each call. They take turns."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    results = {}
    for _ in range(RUNS):
        for name, call in calls.items():
            start = time.perf_counter()
            results[name] = call()
            seconds[name].append(time.perf_counter() - start)
    return {name: (statistics.median(seconds[name]), results[name]) for name in calls}


def compare(peer: Callable[[], float], ours: dict[str, Callable[[], float]]) -> None:
    timed = medians({"kenlm": peer, **ours})
    theirs, expected = timed.pop("kenlm")
    for name, (seconds, total) in timed.items():
        if abs(total / expected - 1) > 1e-5:
            raise SystemExit(f"{name} gives {total}, and kenlm {expected}")
        print(f"| {name} | {seconds:.2f} | {theirs:.2f} | {theirs / seconds:.1f}x |")


def word_by_word(module: Any, model: Any, lines: list[str]) -> float:
    total, state, following = 0.0, module.State(), module.State()
    for line in lines:
        model.BeginSentenceWrite(state)
        for word in line.split():
            total += model.BaseScore(state, word, following)
            state, following = following, state
    return total


def on_spark(model: str, classifier: str, test: str) -> None:
    spark, sql = import_module("gramlet.spark"), import_module("pyspark.sql")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with sql.SparkSession.builder.master("local[1]").getOrCreate() as session:
        frame = session.read.text(test).coalesce(1).cache()
        count, megabytes = frame.count(), os.path.getsize(test) / 1e6
        scores, verdicts = spark.score("value", model), spark.classify("value", classifier)
        calls = {
            "score": lambda: frame.select(sql.functions.sum(scores.log10)).collect(),
            "classify": lambda: frame.select(sql.functions.max(verdicts.label)).collect(),
        }
        for name, (seconds, _) in medians(calls).items():
            print(f"Spark, {name}: {megabytes / seconds:.0f} MB/s, {count / seconds:.0f} rows/s")


def main(model: str, binary: str, test: str, classifier: str | None = None) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    kenlm, lines = import_module("kenlm"), Path(test).read_text(encoding="utf-8").split("\n")[:-1]
    ours, foreign, theirs = gramlet.Model(model), gramlet.Model(binary), kenlm.Model(binary)
    strings = import_module("pyarrow").array(lines)
    print("| Work | gramlet, s | `kenlm` loop, s | Speed-up |\n|---|---|---|---|")
    compare(
        lambda: sum(theirs.score(line) for line in lines),
        {
            "`score` in a loop": lambda: sum(ours.score(line) for line in lines),
            "The same on KenLM's file": lambda: sum(foreign.score(line) for line in lines),
            "`score_batch` of a list": lambda: ours.score_batch(lines, threads=1).sum(),
            "`score_batch` of Arrow": lambda: ours.score_batch(strings, threads=1).sum(),
        },
    )
    compare(
        lambda: sum(token[0] for line in lines for token in theirs.full_scores(line)),
        {"`full_scores`": lambda: sum(token[0] for line in lines for token in ours.full_scores(line))},
    )
    compare(lambda: word_by_word(kenlm, theirs, lines), {"`BaseScore`": lambda: word_by_word(gramlet, ours, lines)})
    if classifier:
        on_spark(model, classifier, test)


if __name__ == "__main__":
    main(*sys.argv[1:])
