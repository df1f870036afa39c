"""Results go to stdout; progress, notices and errors to stderr."""

import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any

from evalkit.progress import listening
from evalkit.report.document import harmless
from evalkit.report.render.screen import Screen

_STYLES = {"error": "worst", "note": "warning"}
# Quick work shows no bar, and so does not wait for Rich to load one.
_QUIET_SECONDS = 0.4


def print_result(text: str, encoding: str = "utf-8") -> None:
    sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
    sys.stdout.flush()


def print_message(kind: str, message: str) -> None:
    """One line in a log; in a terminal, wrapped between words."""
    screen, label = Screen.of(sys.stderr), f"{kind}:"
    text = f"{label} {harmless(message)}"
    if screen.width and sys.stderr.isatty():
        from evalkit.report.wrapping import wrapped

        text = "\n".join(wrapped(screen.shown(text), screen.width, hanging="  "))
    text = text.replace(label, screen.styled(label, _STYLES[kind]), 1)
    print(text, file=sys.stderr, flush=True)


def print_commands(commands: Iterable[Sequence[str]]) -> None:
    """Print each command on one line, however long, so that it can be pasted."""
    for arguments in islice(commands, 5):
        line = harmless(shlex.join(["evalkit", *arguments]))
        print(f"  {line}", file=sys.stderr, flush=True)


def showing_progress() -> AbstractContextManager[None]:
    return listening(_Bar().show if sys.stderr.isatty() else None)


def restore_cursor() -> None:
    """A progress bar hides it, and is not closed if the process has to end at once."""
    if "rich.progress" in sys.modules and sys.stderr.isatty():
        from rich.console import Console

        Console(stderr=True).show_cursor()


class _Bar:
    """Shows the outermost piece of work, once it has lasted a moment."""

    def __init__(self) -> None:
        self.busy = False

    @contextmanager
    def show(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        if self.busy or total < 2:
            yield lambda: None
            return
        self.busy, done = True, 0
        shown: list[Any] = []

        def start() -> None:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True)
            bar.add_task(label, total=total, completed=done)
            bar.start()
            shown.append(bar)

        def advance() -> None:
            nonlocal done
            done += 1
            for bar in shown:
                bar.update(0, completed=done)

        timer = threading.Timer(_QUIET_SECONDS, start)
        timer.start()
        try:
            yield advance
        finally:
            timer.cancel()
            timer.join()
            for bar in shown:
                bar.stop()
            self.busy = False
