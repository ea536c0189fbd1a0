"""From compressed shards to compressed shards beside datatrove, and language identification beside heliport.

Usage: crawl.py TRAIN.txt TEST.txt LANGUAGES-TRAIN.jsonl LANGUAGES-TEST.jsonl [FOLDER]

Text is a sentence on each line, and languages have `text` and `label`. What is made in FOLDER serves the next run too.
It needs GNU time, gramlet and heliport on the path, and datatrove[io], kenlm, sentencepiece and fasttext-numpy2-wheel.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from importlib import import_module
from itertools import groupby, islice
from pathlib import Path
from typing import Any

RUNS = 3
PATIENCE_SECONDS = 15
SHARDS = 8
CORES = len(os.sched_getaffinity(0))
COMPRESSIONS = {"gz": "gzip", "zst": "zstd"}
PREPARATION = "--pieces sp.model --normalise datatrove"


def shell(line: str) -> str:
    return subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout


def measure(*lines: str) -> list[tuple[float, float]]:
    """The median seconds and peak MB of each command. They take turns."""
    runs: list[list[tuple[float, float]]] = [[] for _ in lines]
    for _ in range(RUNS):
        for line, own in zip(lines, runs, strict=True):
            if sum(seconds for seconds, _ in own) < PATIENCE_SECONDS:
                shutil.rmtree("ours" if line.startswith("gramlet") else "theirs", ignore_errors=True)
                start = time.perf_counter()
                shell(f"env time -f %M -o peak {line} >/dev/null")
                own.append((time.perf_counter() - start, int(Path("peak").read_text()) * 1.024e-3))
    return [(statistics.median(run[0] for run in own), statistics.median(run[1] for run in own)) for own in runs]


def write_shards(folder: str, texts: list[str]) -> None:
    for extension, program in COMPRESSIONS.items():
        os.mkdir(f"{folder}-{extension}")
        for shard in range(SHARDS):
            records = ({"id": f"{shard}-{number}", "text": text} for number, text in enumerate(texts[shard::SHARDS]))
            lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            with open(f"{folder}-{extension}/{shard}.jsonl.{extension}", "wb") as file:
                subprocess.run([program], input=lines.encode(), stdout=file, check=True)


def pages(sentences: Iterable[str], length: int) -> list[str]:
    rest = iter(sentences)
    return list(iter(lambda: "\n".join(islice(rest, length)), ""))


def prepare(train: Path, test: Path, languages_train: Path, languages_test: Path) -> None:
    """A 5-gram model of pieces as CCNet has, and a fastText model with the settings of lid.176."""
    normalise = import_module("datatrove.utils.perplexity").KenlmModel("", "").normalize
    with train.open() as lines:
        sample = [normalise(line) for line in islice(lines, 40_000)]
    trainer = import_module("sentencepiece").SentencePieceTrainer
    trainer.train(sentence_iterator=iter(sample), model_prefix="sp", vocab_size=16_000, minloglevel=2)
    shell(f"gramlet build {train} {PREPARATION} -o pieces.gram && gramlet build_binary pieces.gram pieces.bin")
    write_shards("english", pages(test.read_text().splitlines(), 30))

    def records(path: Path) -> list[tuple[str, str]]:
        return [(record["label"], record["text"]) for record in map(json.loads, path.read_bytes().splitlines())]

    chance = random.Random(1)
    labelled = [f"__label__{label} {text}\n" for label, text in records(languages_train)]
    Path("languages.txt").write_text("".join(chance.sample(labelled, len(labelled))))
    settings = {"dim": 16, "minn": 2, "maxn": 4, "loss": "hs", "lr": 1, "epoch": 5, "thread": CORES, "verbose": 0}
    import_module("fasttext").train_supervised("languages.txt", **settings).save_model("languages.bin")
    shell(f"gramlet train {languages_train} -o languages.gram")
    by_label = [[text for _, text in own] for _, own in groupby(sorted(records(languages_test)), lambda pair: pair[0])]
    texts = [page for own in by_label * 5 for page in pages(chance.sample(own, len(own)), 12)]
    write_shards("mixed", chance.sample(texts, len(texts)))
    sentences = [sentence for own in by_label * 2 for sentence in own]
    Path("sentences.txt").write_text("\n".join(chance.sample(sentences, len(sentences))) + "\n")
    Path("sentence.txt").write_text(sentences[0] + "\n")


class PerplexityFilter:
    """datatrove's own KenLM wrapper, with local files in place of those that it would fetch."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def __call__(self, documents: Any, _rank: int, _tasks: int) -> Any:
        model = import_module("datatrove.utils.perplexity").KenlmModel("", "")
        model._model = import_module("kenlm").Model("pieces.bin")
        model.tokenizer._model = import_module("sentencepiece").SentencePieceProcessor(model_file="sp.model")
        for document in documents:
            document.metadata["perplexity"] = model.get_perplexity(document.text)
            if document.metadata["perplexity"] <= self.threshold:
                yield document


def identify(documents: Any, _rank: int, _tasks: int) -> Any:
    step = import_module("datatrove.pipeline.filters").LanguageFilter(label_only=True)
    step.model._model = import_module("fasttext").load_model("languages.bin")
    return step.run(documents)


def run_datatrove(folder: str, extension: str, work: str) -> None:
    """`work` is a perplexity to keep, `label` or `split`. A task for each core loads each model least often."""
    step = identify if work in ("label", "split") else PerplexityFilter(float(work))
    name = ("${language}/" if work == "split" else "") + "${rank}.jsonl." + extension
    reader = import_module("datatrove.pipeline.readers").JsonlReader(f"{folder}-{extension}")
    writer = import_module("datatrove.pipeline.writers").JsonlWriter("theirs/data", name, COMPRESSIONS[extension])
    executor = import_module("datatrove.executor").LocalPipelineExecutor
    executor([reader, step, writer], tasks=CORES, logging_dir="theirs/logs", start_method="fork").run()


def compare(work: str, ours: str, theirs: str) -> None:
    (own, own_peak), (other, other_peak) = measure(f"{ours} -o ours/", f"{sys.executable} {__file__} --peer {theirs}")
    counts = [int(shell(f"gramlet score pieces.gram {folder} | wc -l")) - 1 for folder in ("ours", "theirs/data")]
    if abs(counts[0] - counts[1]) > 0.01 * counts[1]:
        raise SystemExit(f"{work}: gramlet writes {counts[0]} documents, and datatrove {counts[1]}")
    print(f"| {work} | {own:.2f} | {other:.2f} | {other / own:.1f}x | {own_peak:.0f} / {other_peak:.0f} |", flush=True)


def compare_all() -> None:
    print("| Work | gramlet, s | Peer, s | Speed-up | Peak MB |\n|---|---|---|---|---|")
    row = json.loads(shell("gramlet perplexity pieces.gram --on english-zst --percentiles 30 --json"))
    score = f"gramlet score pieces.bin {PREPARATION} --annotate"
    classify = "gramlet classify languages.gram --top 1 --annotate"
    for extension in COMPRESSIONS:
        english, mixed = f"english-{extension}", f"mixed-{extension}"
        threshold = round(row["p30"], 1)
        compare(
            f"perplexity, {extension}",
            f"{score} {english} --max-perplexity {threshold}",
            f"english {extension} {threshold}",
        )
        compare(f"languages, {extension}", f"{classify} {mixed}", f"mixed {extension} label")
    compare("languages in folders, gz", f"{classify} mixed-gz --split", "mixed gz split")

    commands = ("gramlet classify languages.gram --top 1 --threads 1 {}", "heliport -q identify -j 0 {}")
    timed = measure(*(command.format(name) for command in commands for name in ("sentences.txt", "sentence.txt")))
    own, other = timed[0][0] - timed[1][0], timed[2][0] - timed[3][0]
    print(f"| one thread, beside heliport, less loading | {own:.2f} | {other:.2f} | {other / own:.1f}x | |")

    for copy in range(10):
        shutil.copytree("english-zst", f"tenfold/{copy}", dirs_exist_ok=True)
    for folder in ("english-zst", "tenfold"):
        [(seconds, peak)] = measure(f"{score} {folder} --keep 30% -o ours/")
        print(f"| --keep 30% of {folder} | {seconds:.2f} | | | {peak:.0f} |")


def main(arguments: list[str]) -> None:
    if arguments[0] == "--peer":
        return run_datatrove(*arguments[1:])
    corpora = [Path(name).resolve() for name in arguments[:4]]
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(arguments[4] if len(arguments) > 4 else temporary)
        if not Path("sentence.txt").exists():
            prepare(*corpora)
        compare_all()


if __name__ == "__main__":
    main(sys.argv[1:])
