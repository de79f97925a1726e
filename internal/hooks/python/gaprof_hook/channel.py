"""Sends events to `gaprof exec`, one line of JSON each. The file events.go there describes them."""

from __future__ import annotations

import _socket  # gevent patches `socket`, whose sends could then switch greenlets while the lock is held.
import _thread
import os
from types import TracebackType

HERE = os.path.dirname(os.path.abspath(__file__))
# After so many seconds without room in the socket, the hook gives up rather than hold up the app.
PATIENCE = 5.0

_address = os.environ["GAPROF_HOOK_SOCKET"]
_key = os.environ.get("GAPROF_HOOK_KEY", "")
_new_lock = _thread.RLock  # type: ignore[attr-defined]  # A finaliser may run a statement in the middle of a send.
_lock = _new_lock()
_connection: _socket.socket | None = None
_has_tried = False


def encode(value: object) -> str:
    """Returns a value as JSON. What JSON has no type for, such as a date, becomes its text."""
    import json

    return json.dumps(value, default=str)


def emit(**event: object) -> None:
    write(encode(event) + "\n")


def write(line: str) -> None:
    with _lock:
        try:
            if not _has_tried:
                _connect()
            if _connection is not None:
                _connection.sendall(line.encode())
        except OSError:
            _close()


def _connect() -> None:
    global _connection, _has_tried
    _has_tried = True
    _connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    _connection.settimeout(PATIENCE)
    _connection.connect(_address)
    hello = {"event": "hello", "key": _key, "runtime": "python", "pid": os.getpid()}
    _connection.sendall((encode(hello) + "\n").encode())
    # The reply says that gaprof reads this connection, so no event can be overtaken by its response.
    _connection.recv(1)


def _close() -> None:
    global _connection
    if _connection is not None:
        _connection.close()
    _connection = None


def _forget_parent() -> None:
    """Makes a forked worker open a connection of its own."""
    global _lock, _has_tried
    _close()
    _lock, _has_tried = _new_lock(), False


os.register_at_fork(after_in_child=_forget_parent)


class Guard:
    """Encloses a part of the hook. If that fails, the app goes on, and the request's evidence is withdrawn.

    The error's message is left out, since it may hold the app's data.
    """

    def __init__(self, request: int = 0) -> None:
        self.request = request

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        place = ""
        while trace is not None:
            if trace.tb_frame.f_code.co_filename.startswith(HERE):
                place = f"{os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
            trace = trace.tb_next
        emit(event="fault", request=self.request, text=f"{type(error).__name__} at {place}")
        return True
