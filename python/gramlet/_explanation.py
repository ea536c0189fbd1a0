"""What a classifier tells about one text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Explanation:
    """What `gramlet explain` gives. A notebook shows it as coloured text."""

    label: Any
    #: By label.
    probabilities: dict[Any, float]
    #: Each token, with its start and end in the text as NFC has it.
    tokens: list[tuple[str, int, int]]
    #: What each token adds to each of the labels in `probabilities`.
    scores: NDArray[numpy.float64] = field(repr=False)
    #: What no token accounts for.
    baseline: NDArray[numpy.float64] = field(repr=False)
    #: Colouring takes longer than explaining, and most explanations are never shown.
    _colour: Callable[[], str] = field(repr=False)

    def _repr_html_(self) -> str:
        return self._colour()


class Span(NamedTuple):
    """A row of `gramlet classify --spans`: `text[start:end]` has the label, which is None if it is rejected."""

    label: Any
    start: int
    end: int
    probability: float


class TopFeature(NamedTuple):
    """An n-gram that speaks for a label. Strengths compare within a member."""

    label: Any
    member: str
    ngram: str
    strength: float
