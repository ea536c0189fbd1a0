"""A classifier's predictions as arrays, for the estimator and for Spark."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from . import _native
from ._texts import Texts, readable

#: The labels to choose among.
Only = str | Iterable[Any] | None


class Choices(NamedTuple):
    """The flags of `gramlet classify` that decide a prediction."""

    prior: str
    only: list[str] | None
    reject: float | None


def choices(prior: str, only: Only, reject: float | None) -> Choices:
    labels = [only] if isinstance(only, str) else only
    return Choices(prior, None if labels is None else [str(label) for label in labels], reject)


def allowed_classes(model: _native.Classifier, chosen: Choices) -> NDArray[numpy.intp]:
    return numpy.arange(model.class_count) if chosen.only is None else numpy.array(model.allowed(chosen))


class Verdicts(NamedTuple):
    """Each has a row for each text. A class is an index into the classifier's labels."""

    is_rejected: NDArray[numpy.bool_]
    best: NDArray[numpy.intp]
    classes: NDArray[numpy.intp]
    probabilities: NDArray[numpy.float64]


def verdicts(
    model: _native.Classifier, texts: Texts, chosen: Choices, top: int | None, threads: int | None
) -> Verdicts:
    """The `top` likeliest classes from the first down, or else all that are allowed in the classifier's order."""
    if top is not None and top < 1:
        raise ValueError("the number of labels to give must be 1 or more")
    allowed = allowed_classes(model, chosen)
    if top is None:
        rows = numpy.frombuffer(model.predictions(readable(texts), chosen, threads)).reshape(-1, 2 + len(allowed))
        classes, probabilities = numpy.broadcast_to(allowed, (len(rows), len(allowed))), rows[:, 2:]
    else:
        top = min(top, len(allowed))
        rows = numpy.frombuffer(model.top(readable(texts), top, chosen, threads)).reshape(-1, 1 + 2 * top)
        classes, probabilities = allowed[rows[:, 1::2].astype(int)], rows[:, 2::2]
    return Verdicts(rows[:, 0] > 0, allowed[rows[:, 1].astype(int)], classes, probabilities)


def label_sets(model: _native.Classifier, texts: Texts, chosen: Choices, threads: int | None) -> NDArray[numpy.intp]:
    """A row for each text and a column for each class that is allowed, with 1 where it is given and else 0."""
    width = 1 + len(allowed_classes(model, chosen))
    rows = numpy.frombuffer(model.label_sets(readable(texts), chosen, threads)).reshape(-1, width)
    return rows[:, 1:].astype(numpy.intp)
