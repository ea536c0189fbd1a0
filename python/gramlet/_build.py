"""Building language models."""

import itertools
import os
import re
import tempfile
import warnings
from collections.abc import Collection, Sequence
from typing import Any, Literal

from . import _native
from ._model import Model
from ._texts import Path, Texts, column, readable

_SWITCHES = ("tokenise", "compact", "header", "no_header", "quoted", "per_file", "skip_bad")
_COLUMNS = ("text", "label", "id", "genre", "author")
_VALUES = ("pieces", "normalise", "memory", "temp_dir", "format", "sheet", "encoding", *_COLUMNS)
_SPELLINGS = {"tokenize": "tokenise", "normalize": "normalise"}

# How many items of a list are looked at to tell file names from texts.
_SAMPLE_ITEMS = 100
_FILE_NAME = re.compile(r"\S*\.(txt|jsonl?|ndjson|[ct]sv|parquet|xlsx|xml|gz|bz2|xz|zst)", re.IGNORECASE)


def build(
    source: Path | Sequence[os.PathLike[str]] | Texts,
    output: Path | None = None,
    *,
    order: int = 5,
    unit: Literal["word", "char"] = "word",
    prune: Sequence[int] = (),
    tokenise: bool = False,
    lowercase: bool = False,
    threads: int | None = None,
    **options: Path | int | bool | None,
) -> Model:
    """Builds a model from a path, a list of `pathlib.Path`s, or any iterable of texts, and opens it.

    Without an `output`, the model has no file until it is saved. Any other flag of `gramlet build` is a keyword too,
    as in `memory="2G"` or `text="body"`.
    """
    keywords = _keywords(options)
    keywords |= {"order": order, "unit": unit, "prune": list(prune), "threads": threads}
    keywords |= {"tokenise": bool(tokenise or keywords["tokenise"]), "lowercase": bool(lowercase)}
    paths = _paths(source)
    with tempfile.TemporaryDirectory(dir=keywords["temp_dir"]) as folder:
        target = os.path.abspath(os.path.join(folder, "model.gram") if output is None else output)
        for message in _native.build(paths, None if paths else readable(source), target, keywords):
            warnings.warn(message, stacklevel=2)
        model = Model(target)
    if output is None:
        model.path = b""
    return model


def _keywords(options: dict[str, Path | int | bool | None]) -> dict[str, Any]:
    """Every switch and every value, given or not. Numbers and paths become strings."""
    given = {_SPELLINGS.get(name, name): value for name, value in options.items()}
    if unknown := sorted(given.keys() - {*_SWITCHES, *_VALUES}):
        raise ValueError(f"build has no option {unknown[0]!r}; it has {', '.join(_SWITCHES + _VALUES)}")
    keywords: dict[str, Any] = {name: bool(given.get(name)) for name in _SWITCHES}
    for name in _VALUES:
        value = given.get(name)
        keywords[name] = None if value is None or value is False else str(value)
    return keywords


def _paths(source: Any) -> list[str]:
    """Empty if the source is text."""
    if isinstance(source, str | os.PathLike):
        return [os.path.abspath(source)]
    if isinstance(source, list | tuple) and all(isinstance(item, os.PathLike) for item in source):
        return [os.path.abspath(item) for item in source]
    if isinstance(source, Collection):
        sample = list(itertools.islice(column(source), _SAMPLE_ITEMS))
        names = [item for item in sample if _is_file_name(item)]
        if names and 2 * len(names) >= len(sample):
            advice = "give a list of pathlib.Path objects for files, or iter(...) for text"
            raise ValueError(f"{names[0]!r} names a file, or looks as if it does; {advice}")
    return []


def _is_file_name(item: object) -> bool:
    if not isinstance(item, str | bytes | os.PathLike):
        return False
    name = os.fsdecode(item)
    # "." and "/" exist everywhere, and are also tokens.
    return bool(_FILE_NAME.fullmatch(name)) or (bool(name.strip("./")) and os.path.exists(name))
