"""Language models, with the interface of the `kenlm` module."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._texts import Path, Texts, readable

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

Normalisation = Literal["ccnet", "edugp", "datatrove", "lower", "upper"]

_KEYWORDS = "These are keywords of Model"


class LoadMethod:
    """KenLM's names. Models are always mapped lazily."""

    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain:
    """KenLM's names."""

    ALL, EXPENSIVE, NONE = range(3)


class Config:
    """KenLM's options for loading. They change no score, and are ignored."""

    load_method = LoadMethod.POPULATE_OR_READ
    show_progress = True
    arpa_complain = ARPALoadComplain.ALL


class Token(NamedTuple):
    """A row of `gramlet score --per-token`. `text[start:end]` is what the token came from."""

    token: str
    start: int
    end: int
    log10: float
    length: int
    oov: bool


class Score(NamedTuple):
    """A row of `gramlet score`."""

    log10: float
    tokens: int
    oov: int
    perplexity: float
    difference: float | None = None


class Model(_native.Model):
    """A `.gram` file, an ARPA file or a KenLM binary.

    `unit`, `pieces` and `normalise` say how a model from another toolkit wants its text, as for `gramlet score`.
    """

    #: The absolute path, or nothing for a model that has no file.
    path: bytes

    def __init__(
        self,
        path: Path | bytes,
        config: Config | None = None,
        *,
        unit: Literal["word", "char"] | None = None,
        pieces: Path | None = None,
        normalise: Normalisation | None = None,
    ) -> None:
        self.path = os.path.abspath(os.fsencode(path))
        self._preparation = (unit, None if pieces is None else os.path.abspath(pieces), normalise)
        for message in self._load():
            warnings.warn(message, stacklevel=2)

    def _load(self) -> list[str]:
        """Opens the file, and returns warnings."""
        opened = self._open(os.fsdecode(self.path), *self._preparation)
        self._doubt = opened["doubt"]
        # Caches such as that of `datasets.map` know a model by its pickle, so the pickle must change with the file.
        self._checksum = opened["checksum"]
        self._modified = None if opened["checksum_is_complete"] else os.stat(self.path).st_mtime_ns
        self._version = _native.VERSION
        return opened["warnings"]

    def score_batch(
        self, texts: Texts, bos: bool = True, eos: bool = True, *, by_line: bool = False, threads: int | None = None
    ) -> NDArray[numpy.float64]:
        """The `score` of each text. With `by_line`, each line of a text is a sentence, as in `gramlet score`."""
        if by_line and not (bos and eos):
            raise ValueError("with by_line, every sentence has both bos and eos")
        return self._figures(texts, None if by_line else (bool(bos), bool(eos)), None, threads)["log10"]

    def perplexity_batch(
        self, texts: Texts, *, by_line: bool = False, threads: int | None = None
    ) -> NDArray[numpy.float64]:
        """The `perplexity` of each text. With `by_line`, each line of a text is a sentence, as in `gramlet score`."""
        return self._figures(texts, None if by_line else (True, True), None, threads)["perplexity"]

    def score_document(self, text: str | bytes, *, against: Model | None = None) -> Score:
        """What `gramlet score` gives a document, in which each line is a sentence."""
        if against is not None:
            return Score(*(column.item() for column in self._figures([text], None, against, 1).values()))
        self._check_takes_raw_text()
        return Score(*self._document(text))

    def score_documents(
        self, texts: Texts, *, against: Model | None = None, threads: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """The columns of `gramlet score`, by name. Each line of a text is a sentence."""
        return self._figures(texts, None, against, threads)

    def bits_per_byte(self, texts: Texts, *, threads: int | None = None) -> float:
        """What the texts cost, as in `gramlet perplexity`. It compares between models of any units and words."""
        self._check_takes_raw_text()
        bits, diagnosis = self._bits_per_byte(readable(texts), threads)
        if diagnosis:
            warnings.warn(f"{diagnosis}. {_KEYWORDS}", stacklevel=2)
        return bits

    def per_token(self, text: str | bytes) -> list[Token]:
        """The score of each token, with its place in the text. Each line is a sentence."""
        self._check_takes_raw_text()
        return list(map(Token._make, self._per_token(text)))

    def next(self, text: str | bytes = "", top: int = 10, *, prefix: str = "") -> list[tuple[str, float]]:
        """The likeliest tokens after the start of a sentence, each with its base-10 log probability."""
        self._check_takes_raw_text()
        return self._next(text, top, prefix)

    def generate(self, count: int = 1, *, seed: int = 0, prompt: str = "", threads: int | None = None) -> list[str]:
        """Sentences drawn from the model, each of which starts with `prompt`."""
        self._check_takes_raw_text()
        return self._generate(count, seed, prompt, threads)

    def _check_takes_raw_text(self) -> None:
        """KenLM's own calls do not ask, since their text is already split."""
        if self._doubt:
            raise ValueError(f"{self._doubt}. {_KEYWORDS}")

    def _figures(
        self, texts: Texts, marks: tuple[bool, bool] | None, against: Model | None, threads: int | None
    ) -> dict[str, NDArray[Any]]:
        import numpy

        self._check_takes_raw_text()
        if against is not None:
            against._check_takes_raw_text()
        figures, diagnosis = self._totals(readable(texts), marks, against, threads)
        if diagnosis:
            warnings.warn(f"{diagnosis}. {_KEYWORDS}", stacklevel=3)
        columns = dict(zip(Score._fields, numpy.frombuffer(figures).reshape(-1, len(Score._fields)).T, strict=True))
        if against is None:
            del columns["difference"]
        return {
            name: column.astype("int64" if name in ("tokens", "oov") else "float64") for name, column in columns.items()
        }

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _native.Model.__new__, (type(self),), (vars(self), None if self.path else self._bytes())

    def __setstate__(self, state: tuple[dict[str, Any], bytes | None]) -> None:
        attributes, content = state
        vars(self).update(attributes)
        if content is not None:
            self._read(content)
            return
        self._load()
        # Another version may convert ARPA to other bytes.
        if attributes.get("_version") == self._version and attributes["_checksum"] != self._checksum:
            raise OSError(f"{os.fsdecode(self.path)}, or its pieces, changed after the model was opened; open it again")


class LanguageModel(Model):
    """KenLM's other name for `Model`."""
