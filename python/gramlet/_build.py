"""Making language models: from text, or from other models."""

import contextlib
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

from . import _native
from ._keywords import READING, WRITING, Option, Source, complete, of_source
from ._model import Model
from ._texts import Path


def build(
    source: Source,
    output: Path | None = None,
    *,
    order: int = 5,
    unit: Literal["word", "char"] = "word",
    prune: Sequence[int] = (),
    tokenise: bool = False,
    lowercase: bool = False,
    threads: int | None = None,
    **options: Option,
) -> Model:
    """Builds a model from a path, a list of `pathlib.Path`s, or any iterable of texts, and opens it.

    Without an `output`, the model has no file until it is saved. Any other flag of `gramlet build` is a keyword too,
    as in `memory="2G"` or `text="body"`. `vocabulary` is a file or the words themselves.
    """
    keywords = complete("build", options, ("tokenise", *WRITING, *READING)) | of_source(source)
    keywords |= {"order": order, "unit": unit, "prune": list(prune), "threads": threads}
    keywords |= {"tokenise": bool(tokenise or keywords["tokenise"]), "lowercase": bool(lowercase)}
    return _write(output, keywords, lambda target: _native.build(target, keywords, keywords, keywords))


def convert(model: Model | Path, output: Path | None = None, *, threads: int | None = None, **options: Option) -> Model:
    """Writes a model in another format, and opens it. It takes `vocabulary`, `max_size` and `compact`, among others."""
    keywords = complete("convert", options, WRITING) | {"threads": threads}
    with _files([model], keywords) as [path]:
        return _write(output, keywords, lambda target: _native.convert(path, target, keywords))


def mix(
    models: Iterable[Model | Path],
    output: Path | None = None,
    *,
    weights: Iterable[float] | None = None,
    tune: Source | None = None,
    threads: int | None = None,
    **options: Option,
) -> Model:
    """Interpolates models into one, and opens it. It needs `weights`, or text to `tune` them on."""
    keywords: dict[str, Any] = complete("mix", options, (*WRITING, *READING)) | {"threads": threads, "paths": []}
    with _files(models, keywords) as paths:
        if weights is not None and tune is None:
            shares = list(weights)
        elif weights is None and tune is not None:
            keywords |= of_source(tune)
            shares = _tune(paths, keywords)
        else:
            raise ValueError("mix needs either weights or tune")
        return _write(output, keywords, lambda target: _native.mix(paths, shares, target, keywords["paths"], keywords))


def tune_weights(
    models: Iterable[Model | Path], source: Source, *, threads: int | None = None, **options: Option
) -> list[float]:
    """The weights that `mix` finds for this text."""
    keywords = complete("tune_weights", options, (*WRITING, *READING)) | of_source(source) | {"threads": threads}
    with _files(models, keywords) as paths:
        return _tune(paths, keywords)


def _tune(paths: list[str], keywords: dict[str, Any]) -> list[float]:
    weights, messages = _native.tune_weights(paths, keywords, keywords)
    for message in messages:
        warnings.warn(message, stacklevel=3)
    return weights


def _write(output: Path | None, keywords: dict[str, Any], write: Callable[[str], list[str]]) -> Model:
    """Opens what `write` puts at a path, and gives the warnings that it returns."""
    with tempfile.TemporaryDirectory(dir=keywords["temp_dir"]) as folder:
        target = os.path.abspath(os.path.join(folder, "model.gram") if output is None else output)
        for message in write(target):
            warnings.warn(message, stacklevel=3)
        model = Model(target)
    if output is None:
        model.path = b""
    return model


@contextlib.contextmanager
def _files(models: Iterable[Model | Path], keywords: dict[str, Any]) -> Iterator[list[str]]:
    """The path of each model. The keywords that one was opened with are added to `keywords`."""
    if isinstance(models, Model | str | os.PathLike):
        raise TypeError("expected a list of models")
    with tempfile.TemporaryDirectory(dir=keywords["temp_dir"]) as folder:
        paths = []
        for number, model in enumerate(models):
            if not isinstance(model, Model):
                paths.append(os.path.abspath(model))
                continue
            for name, value in zip(("unit", "pieces", "normalise"), model._preparation, strict=True):
                keywords[name] = keywords[name] or value
            paths.append(os.fsdecode(model.path) or os.path.join(folder, f"{number}.gram"))
            if not model.path:
                model.save(paths[-1])
        yield paths
