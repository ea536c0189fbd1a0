"""Lists, NumPy, pandas and Arrow, as something that the compiled code reads."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._native import Block

Path = str | os.PathLike[str]
Texts = Iterable[str | bytes]

_BLOCK_BYTES = 128 << 10


def column(values: Any) -> Any:
    """The values themselves, or the only column of a table."""
    if isinstance(values, str | bytes | Mapping | os.PathLike):
        raise TypeError(f"expected a list or column, not one {type(values).__name__}")
    shape = getattr(values, "shape", ())
    if len(shape) < 2:
        return values
    if tuple(shape[1:]) != (1,):
        raise ValueError(f"expected one column, not a table of shape {shape}")
    if hasattr(values, "iloc"):
        return values.iloc[:, 0]
    return values.column(0) if hasattr(values, "column") else values[:, 0]


def readable(texts: Any) -> Iterable[str | bytes | Block]:
    """Arrow strings go in blocks, without becoming Python objects."""
    texts = column(texts)
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and hasattr(getattr(texts, "array", None), "__arrow_array__"):
        texts = arrow.array(texts.array)
    if arrow is not None and isinstance(texts, arrow.Array | arrow.ChunkedArray):
        return _blocks(getattr(texts, "chunks", [texts]))
    result: Texts = texts
    return result


def _blocks(chunks: Iterable[Any]) -> Iterator[str | bytes | Block]:
    import numpy
    import pyarrow

    kinds = (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())
    for chunk in chunks:
        if chunk.null_count or chunk.type not in kinds or not len(chunk):
            yield from chunk.to_pylist()
            continue
        strings = chunk.cast(pyarrow.large_string())
        _, bounds, data = strings.buffers()
        offsets = numpy.frombuffer(bounds, numpy.int64, len(strings) + 1, 8 * strings.offset)
        start = 0
        while start < len(strings):
            end = min(int(offsets.searchsorted(offsets[start] + _BLOCK_BYTES)), len(strings))
            yield Block(offsets[start : end + 1].tobytes(), data[int(offsets[start]) : int(offsets[end])].to_pybytes())
            start = end
