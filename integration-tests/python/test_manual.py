"""The examples of the docstrings and of the manual give what they show."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
import typing
from pathlib import Path

import gridwright as gw
import pytest
from gridwright import _keywords

ROOT = Path(__file__).parents[2]
MODULES = [gw] + [
    importlib.import_module(f"gridwright.{it.name}") for it in pkgutil.iter_modules(gw.__path__)
]
DOCSTRINGS = [it for own in MODULES for it in doctest.DocTestFinder().find(own) if it.examples]


def check(examples):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("examples", DOCSTRINGS, ids=lambda it: it.name)
def test_a_docstring(examples):
    examples.globs = {"gw": gw}
    check(examples)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_page(page):
    blocks = re.findall(r"```pycon\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    check(doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0))


@pytest.mark.parametrize(
    "command, keywords",
    [
        ("index", _keywords.Build),
        ("append", _keywords.Append),
        ("delete", _keywords.Delete),
        ("compact", _keywords.Compact),
        ("query", _keywords.Query),
        ("join", _keywords.Join),
    ],
)
def test_every_option_of_the_command_is_a_typed_keyword(command, keywords):
    text = subprocess.check_output(
        [sys.executable, "-m", "gridwright", command, "--help"], text=True
    )
    options = re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)", text, re.MULTILINE)
    of_the_terminal = {"help", "quiet", "verbose"}
    methods = {"count", "count_by", "output"} if command in ("query", "join") else set()
    expected = {it.replace("-", "_") for it in options} - of_the_terminal - methods
    assert len(expected) > 3
    assert expected - set(typing.get_type_hints(keywords)) == set()
