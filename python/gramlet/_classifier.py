"""The scikit-learn estimator."""

import os
import warnings
from collections.abc import Sequence, Sized
from types import SimpleNamespace
from typing import Any, Literal

import numpy
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _native
from ._texts import Path, Texts, column, readable
from ._verdicts import Only, Verdicts, choices, verdicts


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies raw texts. The parameters are the flags of `gramlet train`, and `prior` that of `gramlet classify`."""

    #: The labels, sorted. They name the columns of `predict_proba`.
    classes_: NDArray[Any]

    def __init__(
        self,
        recipe: Path = "best",
        *,
        lowercase: bool = False,
        seed: int = 0,
        max_size: int | str | None = None,
        prior: Literal["training", "even"] = "training",
        threads: int | None = None,
        vectors: Path | None = None,
        clusters: Path | None = None,
        lexicon: Path | Sequence[Path] = (),
        pairs: Path | None = None,
    ) -> None:
        self.recipe = recipe
        self.lowercase = lowercase
        self.seed = seed
        self.max_size = max_size
        self.prior = prior
        self.threads = threads
        self.vectors = vectors
        self.clusters = clusters
        self.lexicon = lexicon
        self.pairs = pairs

    def fit(
        self,
        X: Texts,
        y: ArrayLike,
        *,
        genres: ArrayLike | None = None,
        authors: ArrayLike | None = None,
        unlabelled: Texts | None = None,
    ) -> "Classifier":
        """Trains on texts and their labels. `genres` and `authors` do what those columns do in a table."""
        texts = column(X if isinstance(X, Sized) else list(X))
        cells = _cells(y, warn=True)
        if "" in (spelled := _names(cells)):
            raise ValueError(f"the text at index {spelled.index('')} has no label")
        # scikit-learn takes numbers in an object array for no labels at all, and pandas' Int64 for floats.
        has_words = any(isinstance(cell, str) for cell in cells)
        labels = numpy.asarray(y).ravel() if has_words else numpy.array(cells)
        check_classification_targets(labels)
        columns = [spelled, *([] if names is None else _names(_cells(names)) for names in (genres, authors))]
        for name, given, values in zip(("labels", "genres", "authors"), (y, genres, authors), columns, strict=True):
            if given is not None and len(values) != len(texts):
                raise ValueError(f"there are {len(texts)} texts and {len(values)} {name}")
        data = _native.Dataset(readable(texts), columns, self.threads)
        classes = numpy.unique(labels)
        if len(data.labels) != len(classes):
            merged = [name for name in _names(classes.tolist()) if name not in data.labels]
            raise ValueError(f"some labels differ only in letter case, spaces or a final .0; see {merged[:5]}")
        pool = None if unlabelled is None else _native.Dataset(readable(unlabelled), [[], [], []], self.threads)
        settings = SimpleNamespace(**self.get_params())
        settings.lexicon = [self.lexicon] if isinstance(self.lexicon, str | os.PathLike) else self.lexicon
        settings.max_size = None if self.max_size is None else str(self.max_size)
        model = _native.Classifier.train(data, pool, settings)
        if model.calibration_warning is not None:
            warnings.warn(model.calibration_warning, stacklevel=2)
        return self._adopt(model, classes)

    def _adopt(self, model: _native.Classifier, classes: NDArray[Any]) -> "Classifier":
        self._model = model
        self.classes_ = classes
        self._columns = model.classes(_names(classes.tolist()))
        return self

    def predict_proba(self, X: Texts, *, only: Only = None) -> NDArray[numpy.float64]:
        """A row for each text, with a probability for each of `classes_`. Labels outside `only` get 0."""
        found = self._verdicts(X, None, only)
        if only is None:
            return found.probabilities[:, self._columns]
        probabilities = numpy.zeros((len(found.best), len(self.classes_)))
        numpy.put_along_axis(probabilities, found.classes, found.probabilities, axis=1)
        return probabilities[:, self._columns]

    def predict_top(self, X: Texts, k: int, *, only: Only = None) -> tuple[NDArray[Any], NDArray[numpy.float64]]:
        """The `k` likeliest labels of each text, and their probabilities: a row for each text, the likeliest first."""
        found = self._verdicts(X, k, only)
        return self._labels(found.classes), found.probabilities

    def predict(self, X: Texts, *, only: Only = None, reject: float | None = None) -> NDArray[Any]:
        """The likeliest label of each text. With `reject`, it is None where `gramlet classify --reject` answers `?`."""
        found = self._verdicts(X, 1, only, reject)
        labels = self._labels(found.best)
        if reject is not None:
            labels = labels.astype(object)
            labels[found.is_rejected] = None
        return labels

    def _verdicts(self, X: Texts, top: int | None, only: Only, reject: float | None = None) -> Verdicts:
        check_is_fitted(self)
        return verdicts(self._model, X, choices(self.prior, only, reject), top, self.threads)

    def _labels(self, classes: NDArray[numpy.intp]) -> NDArray[Any]:
        return self.classes_[numpy.argsort(self._columns)][classes]

    def save(self, path: Path) -> None:
        """Writes the file that `gramlet train` would."""
        check_is_fitted(self)
        self._model.save(path)

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        """Maps a file from `save` or `gramlet train`. Its labels are strings."""
        model = _native.Classifier.open(path)
        return cls(model.recipe)._adopt(model, numpy.unique(model.labels))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _cells(values: ArrayLike, *, warn: bool = False) -> list[Any]:
    """A column's values as Python's own objects, so that no long integer becomes a float and no NaN a word."""
    objects = column_or_1d(numpy.asarray(values, dtype=object), warn=warn)
    return [value.item() if isinstance(value, numpy.generic) else value for value in objects]


def _names(cells: list[Any]) -> list[str]:
    """Missing values are empty: None, and NaN and pandas' NA, which do not equal themselves."""
    return ["" if cell is None or (cell == cell) is not True else str(cell) for cell in cells]  # noqa: PLR0124
