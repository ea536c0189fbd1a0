"""The examples in the manual."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import EXAMPLES


def test_the_python_page_runs(tmp_path):
    pytest.importorskip("pyspark")
    blocks = re.findall(r"```python\n(.*?)```", (EXAMPLES.parent / "docs/python.md").read_text(), re.DOTALL)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    (tmp_path / "page.py").write_text("".join(blocks))
    settings = {**os.environ, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    printed = subprocess.check_output([sys.executable, "page.py"], cwd=tmp_path, env=settings, text=True)
    assert "|the red fox|" in printed
