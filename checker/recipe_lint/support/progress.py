"""Progress bars: on standard error, and only when that is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recipe_lint.support.text import printable

Advance = Callable[[int], None]

_terminal = threading.Lock()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """Show a bar while the block runs. Where bars overlap, the first one is shown."""
    if not sys.stderr.isatty() or not _terminal.acquire(blocking=False):
        yield lambda amount: None
        return
    try:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        with Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task(printable(label), total=total)
            yield lambda amount: bar.advance(task, amount)
    finally:
        _terminal.release()
