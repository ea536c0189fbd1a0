"""The flags of `build`, `convert` and `mix`, as keywords."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ._texts import Path, Texts, column, readable

Source = Path | Sequence[os.PathLike[str]] | Texts
Option = Path | int | bool | Iterable[str] | None

_COLUMNS = ("text", "label", "id", "genre", "author")
READING = ("header", "no_header", "quoted", "per_file", "skip_bad", "format", "sheet", "encoding", *_COLUMNS)
WRITING = ("unit", "pieces", "normalise", "vocabulary", "max_size", "compact", "memory", "temp_dir")
_SWITCHES = {"tokenise", "compact", "header", "no_header", "quoted", "per_file", "skip_bad"}
_SPELLINGS = {"tokenize": "tokenise", "normalize": "normalise"}

# How many items of a list are looked at to tell file names from texts.
_SAMPLE_ITEMS = 100
_FILE_NAME = re.compile(r"\S*\.(txt|jsonl?|ndjson|[ct]sv|parquet|xlsx|xml|gz|bz2|xz|zst)", re.IGNORECASE)


def complete(function: str, options: dict[str, Option], names: Sequence[str]) -> dict[str, Any]:
    """A value for each of the names, given or not. Numbers and paths become strings."""
    given = {_SPELLINGS.get(name, name): value for name, value in options.items()}
    if unknown := sorted(given.keys() - set(names)):
        raise ValueError(f"{function} has no option {unknown[0]!r}; it has {', '.join(names)}")
    return {name: _value(name, given.get(name)) for name in names}


def _value(name: str, value: Option) -> bool | str | list[str] | None:
    if name in _SWITCHES:
        return bool(value)
    if name == "vocabulary" and isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return None if value is None or value is False else str(value)


def of_source(source: Source) -> dict[str, Any]:
    """Either `paths` or `texts`."""
    paths = _paths(source)
    return {"paths": paths, "texts": None if paths else readable(source)}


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
