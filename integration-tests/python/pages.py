"""Runs examples that are written as Python's prompt shows them."""

import doctest
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def check(examples):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples)
    assert attempted and not failed


def check_page(page, names):
    blocks = re.findall(r"```pycon\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    check(doctest.DocTestParser().get_doctest("\n".join(blocks), names, page, page, 0))
