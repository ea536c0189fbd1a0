"""Seeded text, and the command line that the package installs."""

import csv
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = Path(sys.executable).with_name("gramlet")


def run(*arguments):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL
    ).stdout


def rows(*arguments):
    return list(csv.DictReader(run(*arguments).splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def prose(seed, lines):
    chance = random.Random(seed)
    return [" ".join(f"é{int(500 ** chance.random())}" for _ in range(chance.randrange(14))) for _ in range(lines)]


def sample(name):
    table = list(csv.DictReader((EXAMPLES / name).read_text().splitlines(), delimiter="\t"))
    return [row["text"] for row in table], [row["label"] for row in table]


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with a corpus, its model as .gram and ARPA, a smaller model, and a classifier."""
    folder = tmp_path_factory.mktemp("models")
    (folder / "corpus.txt").write_text("\n".join(prose(1, 3000)) + "\n")
    for name in ("lm.gram", "lm.arpa"):
        run("build", folder / "corpus.txt", "--order", 4, "--prune", "0,0,1", "-o", folder / name)
    (folder / "other.txt").write_text("\n".join(prose(2, 200)) + "\n")
    run("build", folder / "other.txt", "--order", 2, "-o", folder / "other.gram")
    run("train", EXAMPLES / "train.tsv", "-o", folder / "languages.gram")
    return folder


def fail_if_skipped(report):
    """Where the peers are required, a test that lacks one fails."""
    if report.skipped and "GRAMLET_REQUIRE_PEERS" in os.environ:
        report.outcome = "failed"
        report.longrepr = report.longrepr[-1]
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))
