"""Prints the figures of `evaluate` as SciPy and scikit-learn find them, from each document's probabilities.

The arguments are recipes, then `--`, then genres. It reads train-GENRE.tsv, test-GENRE.tsv and RECIPE-GENRE.tsv.
"""

import csv
import json
import sys
from collections import Counter

import numpy as np
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve


def read(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def answers(recipe, genre):
    """Each document's label, the recipe's label, and its confidence."""
    truth = np.array([row["label"] for row in read(f"test-{genre}.tsv")])
    rows = read(f"{recipe}-{genre}.tsv")
    return truth, np.array([row["label"] for row in rows]), np.array([float(row[f"p_{row['label']}"]) for row in rows])


def is_right(recipe, genre):
    truth, predicted, _ = answers(recipe, genre)
    return (truth == predicted).astype(int)


def figures(recipe, baseline, genre):
    truth, predicted, confidence = answers(recipe, genre)
    right = is_right(recipe, genre)
    interval = stats.binomtest(right.sum(), len(right)).proportion_ci(method="wilson")
    accuracies, confidences = calibration_curve(right, confidence, n_bins=10)
    sizes, _ = np.histogram(confidence, bins=10, range=(0, 1))
    training = read(f"train-{genre}.tsv")
    commonest = Counter(row["label"] for row in training).most_common(1)[0][0]
    texts = {"".join(row["text"].lower().split()) for row in training}
    gains = right - is_right(baseline, genre)
    disagreements = np.count_nonzero(gains)
    return {
        "documents": len(truth),
        "accuracy": metrics.accuracy_score(truth, predicted),
        "accuracy_low": interval.low,
        "accuracy_high": interval.high,
        "macro_f1": metrics.f1_score(truth, predicted, labels=np.unique(truth), average="macro"),
        "majority": np.mean(truth == commonest),
        "calibration_error": np.average(abs(accuracies - confidences), weights=sizes[sizes > 0]),
        "seen_in_training": sum("".join(row["text"].lower().split()) in texts for row in read(f"test-{genre}.tsv")),
        "p_value": stats.binomtest(np.sum(gains > 0), disagreements).pvalue if disagreements else 1,
    }


def mean(parts, recipe, baseline, genres):
    columns = {name: np.array([part[name] for part in parts]) for name in parts[0]}
    row = {name: column.mean() for name, column in columns.items()}
    for name in "documents", "seen_in_training":
        row[name] = columns[name].sum()
    for name, sign in ("accuracy_low", -1), ("accuracy_high", 1):
        row[name] = row["accuracy"] + sign * np.linalg.norm(columns[name] - columns["accuracy"]) / len(parts)
    gains = [is_right(recipe, genre) - is_right(baseline, genre) for genre in genres]
    weighted = np.concatenate([own[own != 0] / len(own) for own in gains])
    if recipe != baseline:
        test = stats.permutation_test(
            [weighted], np.sum, permutation_type="samples", n_resamples=50_000, random_state=1
        )
        row["p_value"] = test.pvalue
    return row


def per_class(recipe, genre):
    truth, predicted, _ = answers(recipe, genre)
    precision, recall, f1, support = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    return [
        {"precision": p, "recall": r, "f1": f, "documents": n} for p, r, f, n in zip(precision, recall, f1, support)
    ]


def confusion(recipe, genre):
    truth, predicted, _ = answers(recipe, genre)
    return [{"documents": count} for count in metrics.confusion_matrix(truth, predicted).flat if count]


def main():
    split = sys.argv.index("--")
    recipes, genres = sys.argv[1:split], sys.argv[split + 1 :]
    tables = {"": [], "--per-class": [], "--confusion": []}
    for recipe in recipes:
        parts = [figures(recipe, recipes[0], genre) for genre in genres]
        rows = [*parts, mean(parts, recipe, recipes[0], genres)]
        if recipe == recipes[0]:
            rows = [{name: value for name, value in row.items() if name != "p_value"} for row in rows]
        tables[""] += rows
        for genre in genres:
            tables["--per-class"] += per_class(recipe, genre)
            tables["--confusion"] += confusion(recipe, genre)
    json.dump(tables, sys.stdout, default=float)


main()
