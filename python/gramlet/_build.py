"""Building language models."""

import itertools
import os
import re
import tempfile
from collections.abc import Collection, Sequence
from typing import Any, Literal

from . import _native
from ._model import Model
from ._texts import Path, Texts, column, readable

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
    options |= {"order": order, "unit": unit, "tokenise": tokenise, "lowercase": lowercase}
    options["prune"] = ",".join(map(str, prune)) or None
    given = {
        name.replace("_", "-"): value for name, value in options.items() if value is not None and value is not False
    }
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]
    paths = _paths(source)
    with tempfile.TemporaryDirectory(dir=str(given["temp-dir"]) if "temp-dir" in given else None) as folder:
        target = os.path.abspath(os.path.join(folder, "model.gram") if output is None else output)
        _native.build([*flags, "-o", target, *paths], None if paths else readable(source), threads)
        model = Model(target)
    if output is None:
        model.path = b""
    return model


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
