"""Labels, genres and authors in any of Python's forms, as the strings that the compiled code reads."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ._native import LABEL_SEPARATOR


class Targets(NamedTuple):
    """What `y` says."""

    #: For each text, its label or all its labels.
    spelled: list[str]
    #: As `classes_`.
    classes: NDArray[Any]
    #: The names of those that some text has.
    used: list[str]
    is_matrix: bool = False


def cells(values: ArrayLike, *, warn: bool = False) -> list[Any]:
    """A column's values as Python's own objects, so that no long integer becomes a float and no NaN a word."""
    objects = column_or_1d(numpy.asarray(values, dtype=object), warn=warn)
    return [_plain(value) for value in objects]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, numpy.generic) else value


def names(values: Iterable[Any]) -> list[str]:
    """Missing values are empty: None, and NaN and pandas' NA, which do not equal themselves."""
    return ["" if cell is None or (cell == cell) is not True else str(cell) for cell in values]  # noqa: PLR0124


def _is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | numpy.ndarray)


def one_each(y: Any) -> Targets:
    is_wide = tuple(getattr(y, "shape", ())[1:]) not in ((), (1,))
    if is_wide or (getattr(y, "ndim", 1) == 1 and any(_is_collection(row) and len(row) != 1 for row in y)):
        raise ValueError("y has several labels for a text, or none; give multi_label=True")
    values = cells(y, warn=True)
    if "" in (spelled := names(values)):
        raise ValueError(f"the text at index {spelled.index('')} has no label")
    # scikit-learn takes numbers in an object array for no labels at all, and pandas' Int64 for floats.
    labels = numpy.asarray(y).ravel() if any(isinstance(value, str) for value in values) else numpy.array(values)
    check_classification_targets(labels)
    classes = numpy.unique(labels)
    return Targets(spelled, classes, names(classes.tolist()))


def several_each(y: Any) -> Targets:
    """`y` is a matrix of 0 and 1 with a column for each label, or has a collection of labels for each text."""
    if getattr(y, "ndim", 1) == 2:
        return _of_matrix(y.toarray() if hasattr(y, "toarray") else numpy.asarray(y))
    rows = list(y)
    for index, row in enumerate(rows):
        if not _is_collection(row):
            raise ValueError(f"with multi_label, each text has a list of labels, and that at index {index} has {row!r}")
    sets = [[_plain(label) for label in row] for row in rows]
    classes = numpy.array(sorted({label for row in sets for label in row}))
    return Targets([LABEL_SEPARATOR.join(names(row)) for row in sets], classes, names(classes.tolist()))


def _of_matrix(matrix: NDArray[Any]) -> Targets:
    if not numpy.isin(matrix, (0, 1)).all():
        raise ValueError("a matrix of labels holds only 0 and 1; give other labels as a list for each text")
    spelled = [LABEL_SEPARATOR.join(map(str, row.nonzero()[0])) for row in matrix]
    return Targets(spelled, numpy.arange(matrix.shape[1]), names(numpy.flatnonzero(matrix.any(axis=0)).tolist()), True)
