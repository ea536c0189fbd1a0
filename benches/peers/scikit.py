"""scikit-learn's side of the benchmark. It works on the files in the current folder."""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

# Only what is used is imported, since the whole process is timed.
LEARNERS: dict[str, tuple[str, str]] = {
    "svm": ("svm", "LinearSVC"),
    "logistic": ("linear_model", "LogisticRegression"),
    "bernoulli-bayes": ("naive_bayes", "BernoulliNB"),
    "multinomial-bayes": ("naive_bayes", "MultinomialNB"),
    "neighbours": ("neighbors", "KNeighborsClassifier"),
    "forest": ("ensemble", "RandomForestClassifier"),
}


def load(module: str, name: str) -> Any:
    return getattr(import_module(f"sklearn.{module}"), name)


def lines(name: str) -> list[str]:
    return Path(name).read_text(encoding="utf-8").split("\n")[:-1]


def classify(learner: str, longest: int) -> None:
    """Prints a label for each test document."""
    labels, texts = zip(*(line.removeprefix("__label__").split(" ", 1) for line in lines("train.txt")), strict=True)
    vectoriser = load("feature_extraction.text", "TfidfVectorizer")(analyzer="char_wb", ngram_range=(3, longest))
    model = load(*LEARNERS[learner])().fit(vectoriser.fit_transform(texts), labels)
    print("\n".join(model.predict(vectoriser.transform(lines("test.word")))))


def cluster(count: int, dimensions: int, clusters: int) -> None:
    """Writes overlapping groups of uneven sizes, clusters them, and prints seconds and inertia."""
    numpy = import_module("numpy")
    random = numpy.random.default_rng(0)
    centres = random.normal(size=(2 * clusters, 40)) @ random.normal(size=(40, dimensions)) / 40**0.5
    points = centres[(len(centres) * random.random(count) ** 2).astype(int)] + random.normal(size=(count, dimensions))
    points = points.round(4).astype("float32")
    with open("points.vec", "w") as file:
        file.writelines(f"w{index} {' '.join(map(str, point))}\n" for index, point in enumerate(points))
    points /= numpy.linalg.norm(points, axis=1, keepdims=True)
    model = load("cluster", "MiniBatchKMeans")(clusters, random_state=0)
    start = time.perf_counter()
    model.fit(points)
    print(time.perf_counter() - start, model.inertia_)


if __name__ == "__main__":
    if sys.argv[1] == "cluster":
        cluster(*map(int, sys.argv[2:]))
    else:
        classify(sys.argv[1], int(sys.argv[2]))
