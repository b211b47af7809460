"""The examples of the docstrings and of the manual give what they show."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
import typing

import gridwright as gw
import pytest
from gridwright import _keywords
from pages import check, check_page

MODULES = [gw] + [
    importlib.import_module(f"gridwright.{it.name}") for it in pkgutil.iter_modules(gw.__path__)
]
DOCSTRINGS = [it for own in MODULES for it in doctest.DocTestFinder().find(own) if it.examples]


@pytest.mark.parametrize("examples", DOCSTRINGS, ids=lambda it: it.name)
def test_a_docstring(examples):
    examples.globs = {"gw": gw}
    check(examples)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_page(page):
    check_page(page, {})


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
