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
from ._texts import Path, readable

__all__ = ["classify", "score"]


def score(
    column: Column | str,
    model: Path,
    *,
    unit: Literal["word", "char"] | None = None,
    pieces: Path | None = None,
    normalise: Normalisation | None = None,
) -> Column:
    """A struct of `log10`, `tokens`, `oov` and `perplexity`, as `gramlet score` gives them; null for null.

    `model` is a file on the driver. The keywords are those of `gramlet.Model`.
    """
    opened = Model(model, unit=unit, pieces=pieces, normalise=normalise)
    opened.score_batch([])  # A model that cannot take raw text fails here, and not in every task.
    # ARPA is converted once, so that executors can map it.
    name = _ship(model, opened.save if opened._has_own_format() else None, unit, normalise, pieces)
    pieces_name = None if pieces is None else _ship(pieces)

    def figures(texts: Any) -> dict[str, Any]:
        log10, tokens, oov = _model(name, unit, pieces_name, normalise)._figures(texts, None, 1)
        counts = {"tokens": tokens.astype("int64"), "oov": oov.astype("int64")}
        return {"log10": log10, **counts, "perplexity": 10.0 ** (-log10 / tokens)}

    return _apply(figures, "log10 double, tokens long, oov long, perplexity double", column).alias("score")


def classify(column: Column | str, model: Path, *, prior: Literal["training", "even"] = "training") -> Column:
    """A struct of `label` and a map of `probabilities` by label, as `gramlet classify` gives them; null for null.

    `model` is a file on the driver.
    """
    _native.Classifier.open(model).predictions([], prior, 1)  # Mistakes show here, and not in every task.
    name = _ship(model)

    def verdicts(texts: Any) -> dict[str, Any]:
        classifier = _classifier(name)
        labels = pyarrow.array(classifier.labels)
        rows = numpy.frombuffer(classifier.predictions(readable(texts), prior, 1)).reshape(-1, 1 + len(labels))
        best = rows[:, 0].astype(int)
        values = rows[:, 1:].ravel()
        keys = labels.take(numpy.tile(numpy.arange(len(labels)), len(texts)))
        by_label = pyarrow.MapArray.from_arrays(numpy.arange(0, len(values) + 1, len(labels)), keys, values)
        return {"label": labels.take(best), "probabilities": by_label}

    return _apply(verdicts, "label string, probabilities map<string, double>", column).alias("verdict")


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
