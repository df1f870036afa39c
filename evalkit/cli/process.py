"""End the process rightly when it is told to stop, or when stdout or stderr cannot be written."""

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.cli.command import BAD_INPUT, GATE_FAILED, INTERRUPTED
from evalkit.cli.streams import print_message, restore_cursor
from evalkit.files import remove_partial_files

# The signals that end the process, and how long each leaves it to tidy. A person is waiting on
# Ctrl-C.
_SECONDS_TO_TIDY = {
    getattr(signal, name): seconds
    for name, seconds in {"SIGINT": 0.5, "SIGTERM": 10, "SIGHUP": 10}.items()
    if hasattr(signal, name)
}


@contextmanager
def tidy_on_signals() -> Iterator[None]:
    """A signal unwinds the stack, which removes partial files and stops workers.

    The process then ends without waiting for its other threads.
    """
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        # A signal often comes twice, to the process and to its group.
        if received:
            return
        received.append(number)
        # Some estimators would take a KeyboardInterrupt as a cue to return a half-done fit.
        raise SystemExit(128 + number)

    # A signal that nohup or the shell has turned off stays off.
    usual = (signal.SIG_DFL, signal.default_int_handler)
    for number in (number for number in _SECONDS_TO_TIDY if signal.getsignal(number) in usual):
        signal.signal(number, stop)
    _start_last_resort()
    try:
        yield
    finally:
        if received == [signal.SIGINT]:
            os._exit(INTERRUPTED)
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])


def _start_last_resort() -> None:
    """No handler runs while compiled code such as an SVM's fit does, but a thread can be woken."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    if hasattr(os, "register_at_fork"):
        # A signal to a child that the user's code forks is not meant for this process.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))

    def wait() -> None:
        while (number := reader.recv(1)[0]) not in _SECONDS_TO_TIDY:
            pass
        time.sleep(_SECONDS_TO_TIDY[number])
        try:
            remove_partial_files()
            restore_cursor()
        finally:
            os._exit(128 + number)

    threading.Thread(target=wait, daemon=True).start()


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
