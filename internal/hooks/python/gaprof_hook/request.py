"""One of gaprof's requests, and its operations. The requests of other users never have one."""

from __future__ import annotations

import itertools
import math
import time
from contextvars import ContextVar
from typing import Any, Callable, Tuple

from . import channel, stack

# An operation is described by its kind, its text and its values.
Description = Tuple[str, Any, Any]

current: ContextVar[Request | None] = ContextVar("gaprof_request", default=None)
_ids = itertools.count(1)


class TimedOutError(Exception):
    """Ends a request that gaprof no longer waits for."""


class Rendered(str):
    """Stands for a statement's values: it is the whole statement, as the driver has written them into it."""


def _example(values: Any) -> str:
    return f',"{"example" if isinstance(values, Rendered) else "values"}":{channel.encode(values)}'


class Request:
    def __init__(self, tag: str, cpu_clock: Callable[[], int]) -> None:
        self.id = next(_ids)
        self.guard = channel.Guard(self.id)
        self.wants_values = tag.endswith(";examples")
        # The tag may say after how many ms gaprof gives the request up.
        limit = tag.partition(";limit=")[2].partition(";")[0]
        self.deadline = time.monotonic() + int(limit) / 1000 if limit.isdecimal() else math.inf
        self.running = True
        channel.emit(event="begin", request=self.id, tag=tag)
        self._cpu_clock, self._cpu = cpu_clock, cpu_clock()

    def finish(self) -> None:
        if self.running:
            self.running = False
            with self.guard:
                channel.emit(event="end", request=self.id, cpu=self._cpu_clock() - self._cpu)


def _is_select(request: Request, describe: Callable[[], Description]) -> bool:
    """Only a SELECT of an overdue request fails, so that the app can still roll back."""
    found = False
    with request.guard:
        text = describe()[1]
        found = (text.decode(errors="replace") if isinstance(text, bytes) else str(text)).lstrip()[:6].upper() == "SELECT"
    return found


class Operation:
    """A statement or an outgoing call. It is timed while it is entered, which may be several times, as its rows are read."""

    def __init__(self, request: Request, describe: Callable[[], Description]) -> None:
        self.request, self.id, self.rows = request, next(_ids), 0
        if time.monotonic() > request.deadline and _is_select(request, describe):
            raise TimedOutError("gaprof has given this request up")
        with request.guard:
            kind, text, values = describe()
            if isinstance(text, bytes):
                text = text.decode(errors="replace")
            example = _example(values) if request.wants_values and values else ""
            channel.write(
                f'{{"event":"start","request":{request.id},"operation":{self.id},"kind":"{kind}",'
                f'"text":{channel.encode(str(text))},"callers":{stack.callers()}{example}}}\n'
            )

    def __enter__(self) -> Operation:
        # The functions that this one calls see no request, so that it is counted once.
        self._token = current.set(None)
        self.start_clock()
        return self

    def __exit__(self, *_: object) -> None:
        with self.request.guard:
            self.stop_clock()
            current.reset(self._token)

    def start_clock(self) -> None:
        self._started = time.perf_counter_ns()

    def stop_clock(self) -> None:
        self.report(time.perf_counter_ns() - self._started)

    def report(self, elapsed: int) -> None:
        """Adds time, and the rows that have been counted since the last report."""
        channel.write(f'{{"event":"stop","request":{self.request.id},"operation":{self.id},"time":{elapsed},"rows":{self.rows}}}\n')
        self.rows = 0

    def count(self, cursor: Any) -> None:
        """Takes the number of rows from a DB-API cursor."""
        with self.request.guard:
            # SQLAlchemy's cursors for asyncio drivers hold the rows, and leave rowcount at -1.
            self.rows = cursor.rowcount if cursor.rowcount >= 0 else len(getattr(cursor, "_rows", None) or ())


def active() -> Request | None:
    request = current.get()
    return request if request is not None and request.running else None
