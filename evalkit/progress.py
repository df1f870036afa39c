"""Report the progress of long work to a listener. Only the command line sets one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a label and a number of steps, opens a display and yields its `advance`."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield the items, reporting each one as a step once the caller is done with it."""
    listener = _listener.get()
    if listener is None:
        yield from items
        return
    with listener(label, total) as advance:
        for item in items:
            yield item
            advance()
