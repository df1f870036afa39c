"""End the process rightly when it is told to stop, or when stdout or stderr cannot be written."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.cli.command import BAD_INPUT, GATE_FAILED
from evalkit.cli.streams import print_message

_SECONDS_TO_TIDY = 10


@contextmanager
def tidy_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the stack, which removes partial files and stops workers."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        # A signal often comes twice, to the process and to its group.
        if received:
            return
        received.append(number)
        last_resort = threading.Timer(_SECONDS_TO_TIDY, os._exit, [128 + number])
        last_resort.daemon = True
        last_resort.start()
        # Some estimators would take a KeyboardInterrupt as a cue to return a half-done fit.
        raise SystemExit(128 + number)

    for name in ("SIGTERM", "SIGHUP"):
        # A signal that nohup has turned off stays off.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])


@contextmanager
def watched_streams() -> Iterator[None]:
    """Whoever prints, a failed write lets the work finish, and then makes the exit code 2."""
    out, err = _watch("stdout", 1), _watch("stderr", 2)
    try:
        yield
    except SystemExit as ending:
        sys.stdout.flush()
        if out.failure:
            print_message("error", f"Cannot write to standard output: {out.failure}.")
        sys.stderr.flush()
        if (out.failure or err.failure) and ending.code in (None, 0, GATE_FAILED):
            sys.exit(BAD_INPUT)
        raise


class _Watched(io.RawIOBase):
    """A standard stream that records a failure to write, and never raises it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.failure = descriptor, ""

    def fileno(self) -> int:
        return self.descriptor

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        try:
            return os.write(self.descriptor, content)
        except BrokenPipeError:
            pass  # A reader that has seen enough, as `head` does, is no failure.
        except OSError as error:
            self.failure = error.strerror or str(error)
        return len(content)


def _watch(name: str, descriptor: int) -> _Watched:
    stream = getattr(sys, name)
    watched = _Watched(descriptor)
    if stream is None:
        # The shell closed it (2>&-) to discard it, and no file opened later may get its number.
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        os.set_inheritable(descriptor, True)
    elif stream.isatty():
        return watched
    encoding, buffer = stream.encoding if stream else "utf-8", io.BufferedWriter(watched)
    setattr(sys, name, io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True))
    return watched
