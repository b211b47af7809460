"""A bar for work that takes over a second, in a terminal or a notebook."""

from __future__ import annotations

import sys
import time
from types import TracebackType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self

DELAY = 1.0
PERIOD = 0.2
WIDTH = 30


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def no_bar(_done: int, _total: int) -> None:
    """Spark shows its own progress."""


class Bar:
    """The engine calls it with the bytes that are done, and those that there are, or 0."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due = self._began + DELAY
        self._display: Any = None
        self._has_line = False

    def __enter__(self) -> Self:
        return self

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + PERIOD
        share = min(done / total, 1.0) if total else None
        text = f"{now - self._began:.0f} s" + ("" if share is None else f", {share:.0%}")
        if _is_notebook():
            value = "" if share is None else f' value="{share:.3f}"'
            self._show_html(f"<progress{value}></progress> {text}")
        elif sys.stderr is not None and sys.stderr.isatty():
            bar = "#" * int((share or 0) * WIDTH)
            print(f"\rgridwright [{bar:{WIDTH}}] {text}\x1b[K", end="", file=sys.stderr, flush=True)
            self._has_line = True

    def _show_html(self, html: str) -> None:
        from IPython.display import HTML, display

        if self._display is None:
            self._display = display(HTML(html), display_id=True)
        else:
            self._display.update(HTML(html))

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._display is not None:
            self._show_html("")
        if self._has_line:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
