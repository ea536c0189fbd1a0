"""Character and word n-gram language models, and classifiers made of them."""

from typing import TYPE_CHECKING

from ._build import build, convert, mix, tune_weights
from ._kenlm import install_as_kenlm
from ._model import ARPALoadComplain, Config, LanguageModel, LoadMethod, Model, Score, Token
from ._native import VERSION as __version__
from ._native import FullScoreReturn, State

if TYPE_CHECKING:
    from ._classifier import Classifier
else:

    def __getattr__(name: str) -> type:
        # scikit-learn takes a second to import, which the command line should not wait for.
        if name != "Classifier":
            raise AttributeError(f"module 'gramlet' has no attribute {name!r}")
        from ._classifier import Classifier

        return Classifier


__all__ = [
    "ARPALoadComplain",
    "Classifier",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "Score",
    "State",
    "Token",
    "__version__",
    "build",
    "convert",
    "install_as_kenlm",
    "mix",
    "tune_weights",
]
