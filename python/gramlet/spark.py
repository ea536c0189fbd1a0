"""Scores and classifies a column of a Spark DataFrame. Needs PySpark 4.1 or later."""

import functools
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable
from typing import Any, Literal

import numpy
import pyarrow
from pyspark import SparkFiles
from pyspark.sql import Column, SparkSession
from pyspark.sql.pandas.functions import arrow_udf

from . import _native
from ._model import Model, Normalisation
from ._texts import Path
from ._verdicts import Only, allowed_classes, choices, label_sets, verdicts

__all__ = ["classify", "score"]


def score(
    column: Column | str,
    model: Path,
    *,
    against: Path | None = None,
    unit: Literal["word", "char"] | None = None,
    pieces: Path | None = None,
    normalise: Normalisation | None = None,
) -> Column:
    """A struct of `log10`, `tokens`, `oov` and `perplexity`, as `gramlet score` gives them; null for null.

    `model` is a file on the driver. With a second one in `against`, the struct has their `difference` too. The other
    keywords are those of `gramlet.Model`.
    """
    paths = [model] if against is None else [model, against]
    opened = [Model(path, unit=unit, pieces=pieces, normalise=normalise) for path in paths]
    # Models that cannot take raw text, or cannot be compared, fail here and not in every task.
    empty = _figures([], *opened)
    # ARPA is converted once, so that executors can map it.
    writers = [each.save if each._has_own_format() else None for each in opened]
    names = [_ship(path, write, unit, normalise, pieces) for path, write in zip(paths, writers, strict=True)]
    pieces_name = None if pieces is None else _ship(pieces)

    def figures(texts: Any) -> dict[str, Any]:
        return _figures(texts, *(_model(name, unit, pieces_name, normalise) for name in names))

    schema = ", ".join(f"{name} {'double' if values.dtype == float else 'long'}" for name, values in empty.items())
    return _apply(figures, schema, column).alias("score")


def _figures(texts: Any, model: Model, against: Model | None = None) -> dict[str, Any]:
    return model.score_documents(texts, against=against, threads=1)


def classify(
    column: Column | str,
    model: Path,
    *,
    prior: Literal["training", "even"] = "training",
    top: int | None = None,
    only: Only = None,
    reject: float | None = None,
) -> Column:
    """A struct of `label`, a map of `probabilities` by label, and the best `probability`; null for null.

    `model` is a file on the driver. The keywords are the flags of `gramlet classify`, so a text that is rejected has the
    label `?`, and with `top` the map has only so many labels. A multi-label classifier adds its list of `labels`.
    """
    chosen = choices(prior, only, reject)
    opened = _native.Classifier.open(model)
    verdicts(opened, [], chosen, top, 1)  # Mistakes show here, and not in every task.
    name = _ship(model)

    def fields(texts: Any) -> dict[str, Any]:
        classifier = _classifier(name)
        labels = pyarrow.array([*classifier.labels, "?"])
        is_rejected, best, classes, probabilities = verdicts(classifier, texts, chosen, top, 1)
        offsets = numpy.arange(len(texts) + 1) * classes.shape[1]
        columns = {
            "label": labels.take(numpy.where(is_rejected, len(labels) - 1, best)),
            "probabilities": pyarrow.MapArray.from_arrays(offsets, labels.take(classes.ravel()), probabilities.ravel()),
            "probability": probabilities.max(axis=1),
        }
        if classifier.is_multi_label:
            rows, places = label_sets(classifier, texts, chosen, 1).nonzero()
            given = allowed_classes(classifier, chosen)[places]
            offsets = rows.searchsorted(numpy.arange(len(texts) + 1))
            columns["labels"] = pyarrow.ListArray.from_arrays(offsets, labels.take(given))
        return columns

    schema = "label string, probabilities map<string, double>, probability double"
    if opened.is_multi_label:
        schema += ", labels array<string>"
    return _apply(fields, schema, column).alias("verdict")


def _apply(fields: Callable[[Any], dict[str, Any]], schema: str, column: Column | str) -> Column:
    def struct(texts: pyarrow.Array) -> pyarrow.Array:
        named = fields(texts.fill_null(""))
        return pyarrow.StructArray.from_arrays(list(named.values()), list(named), mask=texts.is_null())

    # PySpark's stubs ask for a third argument that PySpark itself warns against.
    result: Column = arrow_udf(struct, schema)(column)  # type: ignore[call-overload]
    return result


# By application and version of a file, the folder with the copy that Spark serves. It goes when Python ends.
_shipped: dict[tuple[object, ...], tuple[tempfile.TemporaryDirectory[str], str]] = {}


def _ship(path: Path, write: Callable[[str], None] | None = None, *variant: object) -> str:
    """Has each executor fetch a file once. Spark tells files apart by name alone, so each gets a new one."""
    context = SparkSession.active().sparkContext
    status = os.stat(path)
    key = (context.applicationId, os.path.realpath(path), status.st_ino, status.st_mtime_ns, *variant)
    if key not in _shipped:
        folder = tempfile.TemporaryDirectory()
        name = f"gramlet-{uuid.uuid4().hex}"
        copy = os.path.join(folder.name, name)
        (write or functools.partial(shutil.copyfile, path))(copy)
        context.addFile(copy)
        _shipped[key] = folder, name
    return _shipped[key][1]


@functools.cache
def _model(name: str, unit: Any, pieces: str | None, normalise: Any) -> Model:
    return Model(SparkFiles.get(name), unit=unit, pieces=pieces and SparkFiles.get(pieces), normalise=normalise)


@functools.cache
def _classifier(name: str) -> _native.Classifier:
    return _native.Classifier.open(SparkFiles.get(name))
