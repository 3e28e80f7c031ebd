"""Ctrl-C as the end of a recording, so that every output holds what was finished."""

import signal
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

Item = TypeVar("Item")


class Interruption:
    """Within it, a first Ctrl-C or request to terminate ends the frames that `guard` is passing on.

    Where none is, or the second time, it raises `KeyboardInterrupt` as usual.
    """

    def __init__(self) -> None:
        self.is_asked = self.is_patient = False

    def __enter__(self) -> Self:
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        self._handlers = {number: signal.signal(number, self._ask) for number in numbers}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def guard(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, until an end is asked for. Call `check` when their results are written."""
        self.is_patient = True
        for item in items:
            if self.is_asked:
                return
            yield item

    def check(self) -> None:
        """Raise the interruption that was put off, if any."""
        self.is_patient = False
        if self.is_asked:
            raise KeyboardInterrupt

    def _ask(self, *signalled: Any) -> None:
        if self.is_asked or not self.is_patient:
            raise KeyboardInterrupt
        self.is_asked = True
