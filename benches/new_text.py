"""Prints the figures of docs/new-genres.md: adapting, probabilities for unfamiliar text, and rejecting.

    python3 benches/new_text.py FOLDER [PART...]

FOLDER has the corpora, laid out as for benches/accuracy. The parts are the names in PARTS, and all by default.
GRAMLET names the program, which is else the one on the path. It needs `zstd`.
"""

import collections
import csv
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

DATA = Path(sys.argv[1]).resolve()
GRAMLET = Path(os.environ["GRAMLET"]).resolve() if "GRAMLET" in os.environ else "gramlet"
GENRES = ["Twitter", "YouTube", "News"]
RECIPES = ["best", "lm"]
SAMPLE_SIZE = 200
SAMPLES = 3


def run(*arguments):
    """The rows that a command prints. A list of documents is given to it as a file."""
    words = []
    for number, argument in enumerate(arguments):
        if isinstance(argument, list):
            words.append(f"{number}.jsonl")
            Path(words[-1]).write_text("".join(json.dumps(document) + "\n" for document in argument))
        else:
            words.append(str(argument))
    output = subprocess.run([GRAMLET, *words], check=True, capture_output=True, text=True).stdout
    return list(csv.DictReader(output.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def train(*arguments):
    run("train", *arguments, "-o", "model.gram")


def test(documents, column="accuracy"):
    return float(run("evaluate", documents, "--model", "model.gram")[0][column])


def read(name, label="label"):
    path = DATA / name
    text = subprocess.run(["zstd", "-dcf", path], check=True, capture_output=True).stdout.decode()
    if ".jsonl" in path.suffixes:
        rows = [json.loads(line) for line in text.split("\n") if line]
    elif path.suffix == ".txt":
        pattern = r'<doc id="[^"]*" genre="(?P<genre>[^"]*)" gender="(?P<label>.)">\n?(?P<text>.*?)</doc>'
        return [match.groupdict() for match in re.finditer(pattern, text, re.DOTALL)]
    else:
        options = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
        rows = csv.DictReader(text.splitlines(keepends=True), **options)
    return [{**row, "label": row[label]} for row in rows]


def clin29(*genres):
    return [row for genre in genres for part in ["train", "dev"] for row in read(f"clin29/{part}/GxG_{genre}.txt")]


def percent(*shares):
    return " ".join(f"{100 * share:.1f}" for share in shares)


def across_genres(recipe, with_extra):
    """By target genre, the mean accuracy over samples, on the documents outside each."""
    for genre in GENRES:
        sources = clin29(*(other for other in GENRES if other != genre))
        if with_extra:
            sources += read("csi/csi.jsonl") + ([] if genre == "Twitter" else read("twisty/twisty.txt"))
        sources = [{"author": "", **row} for row in sources]
        target = clin29(genre)
        accuracies = []
        for seed in range(SAMPLES):
            random.Random(seed).shuffle(target)
            train(sources, "--recipe", recipe, "--adapt-to", target[:SAMPLE_SIZE], "--expect-shares", "even")
            accuracies.append(test(target[SAMPLE_SIZE:]))
        yield statistics.mean(accuracies)


def centring():
    for recipe, with_extra in [
        ("best", False),
        ("best", True),
        ("lm", False),
        ("lm-lexicon", False),
        ("lm-clusters", False),
    ]:
        accuracies = list(across_genres(recipe, with_extra))
        print(
            recipe,
            "with extra" * with_extra,
            GENRES,
            percent(*accuracies),
            "mean",
            percent(statistics.mean(accuracies)),
        )


def self_training():
    gdi = read("gdi/test.tsv")
    bernese = [row for row in gdi[::2] if row["label"] == "BE"]
    lopsided = bernese + [row for row in gdi[::2] if row["label"] != "BE"][: len(bernese) // 19]
    reviews = read("sst2/test.jsonl")
    questions = read("banking77/test.csv", "category")
    tweets = read("clin29/dev/GxG_Twitter.txt")
    cases = [
        ("GDI", read("gdi/train.tsv"), gdi, gdi),
        ("GDI, 95% one dialect", read("gdi/train.tsv"), lopsided, gdi[1::2]),
        ("SST-2", read("sst2/train.jsonl"), reviews, reviews),
        ("Banking77", read("banking77/train.csv", "category"), questions, questions),
        ("CLIN29 Twitter", read("clin29/train/GxG_Twitter.txt"), tweets, tweets),
    ]
    for name, source, sample, tested in cases:
        for recipe in RECIPES:
            train(source, "--recipe", recipe)
            before = test(tested)
            train(source, "--recipe", recipe, "--adapt-to", sample)
            print(name, recipe, percent(before, test(tested)))


def short_text():
    pairs = []
    choose = random.Random(0).randrange
    for row in read("sib200/test.jsonl.zst"):
        words = row["text"].split()
        start = choose(max(1, len(words) - 1))
        pairs.append({"label": row["label"], "text": " ".join(words[start : start + 2])})
    for recipe in RECIPES:
        train(DATA / "sib200/train.jsonl.zst", "--recipe", recipe)
        print("two words", recipe, percent(test(pairs)), "calibration error", test(pairs, "calibration_error"))


def rejecting():
    for name, pattern, label in [
        ("SIB-200", "sib200/{}.jsonl.zst", "label"),
        ("Banking77", "banking77/{}.csv", "category"),
    ]:
        source, tested = (read(pattern.format(part), label) for part in ["train", "test"])
        labels = sorted({row["label"] for row in source})
        for first in range(5):
            left_out = set(labels[first::5])
            train([row for row in source if row["label"] not in left_out])
            known = [row for row in tested if row["label"] not in left_out]
            unknown = [row for row in tested if row["label"] in left_out]
            for share in [0.01, 0.05]:
                rejected = [
                    statistics.mean(
                        row["label"] == "?"
                        for row in run("classify", "model.gram", rows, "--top", 1, "--reject", share)
                    )
                    for rows in [known, unknown]
                ]
                print(name, "from class", first, "reject", share, "lost and caught", percent(*rejected))
            if name == "SIB-200":
                print_sure_languages(unknown)


def print_sure_languages(sentences):
    texts = collections.defaultdict(list)
    for row in sentences:
        texts[row["label"]].append(row["text"])
    rows = run(
        "classify", "model.gram", [{"id": label, "text": " ".join(text)} for label, text in texts.items()], "--top", 1
    )
    sure = [f"{row['id']} as {row['label']}" for row in rows if float(row["probability"]) >= 0.99]
    print("long texts at 0.99:", len(sure), "of", len(rows), sure)


PARTS = {part.__name__: part for part in [centring, self_training, short_text, rejecting]}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or PARTS:
            PARTS[name]()
