"""The scikit-learn estimator."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence, Sized
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, Literal

import numpy
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from . import _labels, _native
from ._explanation import Explanation, Span, TopFeature
from ._texts import Path, Texts, column, readable
from ._verdicts import Choices, Only, allowed_classes, choices, label_sets, verdicts

#: `"even"`, or a share for each label.
Shares = str | Mapping[Any, float] | None


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies raw texts. The parameters are the flags of `gramlet train`, and `prior` that of `gramlet classify`.

    `recipe` is a name, a TOML file, or a dictionary with the keys of such a file.
    """

    #: The labels, sorted. They name the columns of `predict_proba`.
    classes_: NDArray[Any]
    # A pickle from version 0.1 has neither.
    multi_label = False
    max_size: int | str | None = None

    def __init__(
        self,
        recipe: Path | Mapping[str, Any] = "best",
        *,
        multi_label: bool = False,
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
        self.multi_label = multi_label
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
        y: Any,
        *,
        genres: ArrayLike | None = None,
        authors: ArrayLike | None = None,
        unlabelled: Texts | None = None,
        adapt_to: Texts | None = None,
        expect_shares: Shares = None,
    ) -> "Classifier":
        """Trains on texts and their labels. `genres` and `authors` do what those columns do in a table."""
        if expect_shares is not None and adapt_to is None:
            raise ValueError("expect_shares describes the texts in adapt_to, so give those too")
        data, targets = self._dataset(X, y, genres, authors)
        model = _native.Classifier.train(data, self._settings(unlabelled, adapt_to, expect_shares))
        for warning in model.warnings:
            warnings.warn(warning, stacklevel=2)
        return self._adopt(model, targets)

    def _dataset(
        self, X: Texts, y: Any, genres: ArrayLike | None, authors: ArrayLike | None
    ) -> tuple[_native.Dataset, _labels.Targets]:
        texts = column(X if isinstance(X, Sized) else list(X))
        targets = _labels.several_each(y) if self.multi_label else _labels.one_each(y)
        others = [[] if values is None else _labels.names(_labels.cells(values)) for values in (genres, authors)]
        columns = [targets.spelled, *others]
        for name, given, values in zip(("labels", "genres", "authors"), (y, genres, authors), columns, strict=True):
            if given is not None and len(values) != len(texts):
                raise ValueError(f"there are {len(texts)} texts and {len(values)} {name}")
        data = _native.Dataset(readable(texts), columns, self.multi_label, self.threads)
        if len(data.labels) != len(targets.used):
            merged = [name for name in targets.used if name not in data.labels]
            raise ValueError(f"some labels differ only in letter case, spaces or a final .0; see {merged[:5]}")
        return data, targets

    def _settings(self, unlabelled: Texts | None = None, adapt_to: Texts | None = None, shares: Shares = None) -> Any:
        settings = SimpleNamespace(**self.get_params(), recipe_json=None, expect_shares=_spelled(shares))
        if isinstance(self.recipe, Mapping):
            settings.recipe, settings.recipe_json = "custom", json.dumps(self.recipe, default=_plain)
        settings.lexicon = [self.lexicon] if isinstance(self.lexicon, str | os.PathLike) else self.lexicon
        settings.max_size = None if self.max_size is None else str(self.max_size)
        settings.unlabelled, settings.adapt_to = (
            None if texts is None else _native.Dataset(readable(texts), [[], [], []], False, self.threads)
            for texts in (unlabelled, adapt_to)
        )
        return settings

    def _adopt(self, model: _native.Classifier, targets: _labels.Targets) -> "Classifier":
        self.__dict__.pop("_places", None)
        self._model = model
        self.classes_ = targets.classes
        self._gives_matrix = targets.is_matrix
        # For each of `classes_`, the model's class. It is -1 for a matrix's column that no text has.
        known = dict(zip(targets.used, model.classes(targets.used), strict=True))
        self._columns = [known.get(name, -1) for name in _labels.names(targets.classes.tolist())]
        return self

    @cached_property
    def _places(self) -> NDArray[numpy.intp]:
        """By the model's class, its place in `classes_`."""
        return numpy.argsort(self._columns)[-self._model.class_count :]

    def _choices(self, only: Only = None, reject: float | None = None) -> Choices:
        check_is_fitted(self)
        return choices(self.prior, only, reject)

    def _named(self, classes: Any) -> Any:
        return self.classes_[self._places[classes]]

    def _by_place(self, values: NDArray[Any], chosen: Choices) -> NDArray[Any]:
        """From a column for each class that is allowed, one for each of `classes_`."""
        spread = numpy.zeros((len(values), len(self.classes_)), values.dtype)
        spread[:, self._places[allowed_classes(self._model, chosen)]] = values
        return spread

    def predict_proba(self, X: Texts, *, only: Only = None) -> NDArray[numpy.float64]:
        """A row for each text, with a probability for each of `classes_`. Labels outside `only` get 0."""
        chosen = self._choices(only)
        return self._by_place(verdicts(self._model, X, chosen, None, self.threads).probabilities, chosen)

    def predict_log_proba(self, X: Texts, *, only: Only = None) -> NDArray[numpy.float64]:
        """The natural logarithm of `predict_proba`."""
        with numpy.errstate(divide="ignore"):
            return numpy.log(self.predict_proba(X, only=only))

    def predict_top(self, X: Texts, k: int, *, only: Only = None) -> tuple[NDArray[Any], NDArray[numpy.float64]]:
        """The `k` likeliest labels of each text, and their probabilities: a row for each text, the likeliest first."""
        chosen = self._choices(only)
        found = verdicts(self._model, X, chosen, k, self.threads)
        return self._named(found.classes), found.probabilities

    def predict(self, X: Texts, *, only: Only = None, reject: float | None = None) -> Any:
        """The likeliest label of each text. With `reject`, it is None where `gramlet classify --reject` answers `?`.

        With `multi_label`, it gives a matrix if it was fitted on one, and else a list of labels for each text.
        """
        chosen = self._choices(only, reject)
        if self._model.is_multi_label:
            matrix = self._by_place(label_sets(self._model, X, chosen, self.threads), chosen)
            return matrix if self._gives_matrix else [self.classes_[row > 0].tolist() for row in matrix]
        found = verdicts(self._model, X, chosen, 1, self.threads)
        labels = self._named(found.best)
        if reject is not None:
            labels = labels.astype(object)
            labels[found.is_rejected] = None
        return labels

    def score(self, X: Texts, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. With `multi_label`, a text counts if it gets all its labels and no other."""
        if not self.multi_label or getattr(y, "ndim", 1) == 2:
            return float(super().score(X, y, sample_weight))
        is_right = [set(given) == set(own) for given, own in zip(self.predict(X), y, strict=True)]
        return float(numpy.average(is_right, weights=sample_weight))  # type: ignore[arg-type]

    def spans(self, text: str, *, only: Only = None, reject: float | None = None) -> list[Span]:
        """Cuts a text into stretches with a label each, as `gramlet classify --spans` does."""
        chosen = self._choices(only, reject)
        labels = self._named(allowed_classes(self._model, chosen)).tolist()
        rows = self._model.spans(text, chosen)
        return [Span(None if row[0] is None else labels[row[0]], *row[1:]) for row in rows]

    def explain(self, text: str, *, only: Only = None) -> Explanation:
        """How much each token had to do with the text's label."""
        chosen = self._choices(only)
        labels = self._named(allowed_classes(self._model, chosen)).tolist()
        found = self._model.explain(text, chosen)
        rows = numpy.frombuffer(found["scores"]).reshape(-1, len(labels)).copy()
        return Explanation(
            label=labels[found["best"]],
            probabilities=dict(zip(labels, found["probabilities"], strict=True)),
            tokens=found["tokens"],
            scores=rows[:-1],
            baseline=rows[-1],
            _colour=partial(self._model.coloured, text, chosen),
        )

    def top_features(self, top: int = 20) -> list[TopFeature]:
        """The most telling n-grams for each label and member."""
        check_is_fitted(self)
        labels = self.classes_[self._places].tolist()
        return [TopFeature(labels[row[0]], *row[1:]) for row in self._model.top_features(top)]

    def evaluate(
        self,
        X: Texts,
        y: Any,
        *,
        folds: int | None = None,
        in_genre: bool = False,
        cross_genre: bool = False,
        genres: ArrayLike | None = None,
        authors: ArrayLike | None = None,
        adapt: bool = False,
        expect_shares: Shares = None,
        reject: float | None = None,
        min_confidence: float = 0.0,
        by_author: bool = False,
        top: int | None = None,
    ) -> list[dict[str, Any]]:
        """The rows of `gramlet evaluate`, whose flags the keywords are.

        It tests the fitted classifier. With `folds` or `cross_genre` it trains on parts of `X` instead, and stays as it is.
        """
        trains = folds is not None or cross_genre
        if (in_genre and folds is None) or (adapt and not trains):
            raise ValueError("in_genre needs folds, and adapt needs folds or cross_genre")
        if not trains:
            check_is_fitted(self)
        asked = SimpleNamespace(folds=folds, in_genre=in_genre, cross_genre=cross_genre, adapt=adapt, top=top)
        asked.prior, asked.expect_shares, asked.by_author = self.prior, _spelled(expect_shares), by_author
        asked.reject, asked.min_confidence = reject, min_confidence
        data, _ = self._dataset(X, y, genres, authors)
        rows, messages = _native.evaluate(None if trains else self._model, data, self._settings(), asked)
        for message in dict.fromkeys(messages):
            warnings.warn(message, stacklevel=2)
        return [json.loads(row) for row in rows.splitlines()]

    def save(self, path: Path) -> None:
        """Writes the file that `gramlet train` would."""
        check_is_fitted(self)
        self._model.save(path)

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        """Maps a file from `save` or `gramlet train`. Its labels are strings."""
        model = _native.Classifier.open(path)
        targets = _labels.Targets([], numpy.unique(model.labels), model.labels)
        return cls(model.recipe, multi_label=model.is_multi_label)._adopt(model, targets)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = self.multi_label
        return tags


def _spelled(shares: Shares) -> str | None:
    return ",".join(f"{label}={share}" for label, share in shares.items()) if isinstance(shares, Mapping) else shares


def _plain(value: Any) -> Any:
    """What a search's grid or a path may put in a recipe."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()
