"""Stands in for the `kenlm` module, for libraries that import it themselves."""

import sys


def install_as_kenlm() -> None:
    """Makes `import kenlm` give gramlet, in this process and its forks. Call it before you import pyctcdecode."""
    gramlet = sys.modules["gramlet"]
    if sys.modules.get("kenlm") is gramlet:
        return
    # pyctcdecode tries to import kenlm only once, and goes on without it.
    for name in ("kenlm", "pyctcdecode"):
        if name in sys.modules:
            raise RuntimeError(f"{name} is already imported; call gramlet.install_as_kenlm() before that")
    sys.modules["kenlm"] = gramlet
