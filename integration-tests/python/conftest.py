"""The tests of the package that `import gridwright` finds. Each runs in a copy of the examples."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def among_the_examples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "docs/examples", tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
