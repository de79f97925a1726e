"""Begins and ends requests where WSGI and ASGI servers call the app.

The header is removed, so that the app neither sees it nor passes it on, and an inner layer does not begin the request again.
"""

from __future__ import annotations

import time
from typing import Any, Callable, Iterable, Iterator

from . import channel, layout, stack
from .request import Request, current

App = Callable[..., Any]

WSGI_HEADER = "HTTP_GAPROF_TRACE"
ASGI_HEADER = b"gaprof-trace"


def _begin(tag: str | None, cpu_clock: Callable[[], int], framework: str, app: Any) -> Request | None:
    """Returns a new request if there is a tag. Without one, it only learns of the framework."""
    with channel.Guard():
        if layout.describe(framework, app):
            stack.reset()
    with channel.Guard():
        return None if tag is None else Request(tag, cpu_clock)
    return None


def _serve_wsgi(app: App, environ: Any, start_response: Any, framework: str = "", owner: Any = None) -> Any:
    request = _begin(environ.pop(WSGI_HEADER, None), time.thread_time_ns, framework, owner)
    if request is None:
        return app(environ, start_response)
    try:
        body = _within(request, lambda: app(environ, start_response))
    except BaseException:
        request.finish()
        raise
    if type(body) in (list, tuple):
        request.finish()
        return body
    return _Body(request, body)


def wsgi_app(app: App) -> App:
    def serve(environ: Any, start_response: Any) -> Any:
        return _serve_wsgi(app, environ, start_response) if WSGI_HEADER in environ else app(environ, start_response)

    return serve


def wsgi_method(call: App, framework: str) -> App:
    """The signature stays exact, since uvicorn calls an app without arguments to see whether it is a factory."""

    def serve(self: Any, environ: Any, start_response: Any) -> Any:
        if WSGI_HEADER not in environ and current.get() is None:
            return call(self, environ, start_response)
        return _serve_wsgi(call.__get__(self), environ, start_response, framework, self)

    return serve


def _within(request: Request, work: Callable[[], Any]) -> Any:
    token = current.set(request)
    try:
        return work()
    finally:
        current.reset(token)


class _Body:
    """A streamed body runs its statements after the handler has returned, so the request lasts until it is closed."""

    def __init__(self, request: Request, body: Iterable[bytes]) -> None:
        self._request, self._body = request, body

    def __iter__(self) -> Iterator[bytes]:
        parts = _within(self._request, lambda: iter(self._body))
        while (part := _within(self._request, lambda: next(parts, self))) is not self:
            yield part

    def close(self) -> None:
        try:
            _within(self._request, getattr(self._body, "close", lambda: None))
        finally:
            self._request.finish()


def _asgi_tag(scope: Any) -> str | None:
    if scope["type"] == "http":
        for name, value in scope.get("headers", ()):
            if name == ASGI_HEADER:
                scope["headers"] = [header for header in scope["headers"] if header[0] != ASGI_HEADER]
                return str(value, "latin-1")
    return None


async def _serve_asgi(response: Callable[[], Any], tag: str | None, framework: str = "", owner: Any = None) -> Any:
    """An ASGI app's work moves between threads, so the CPU time is the process's."""
    request = _begin(tag, time.process_time_ns, framework, owner)
    if request is None:
        return await response()
    token = current.set(request)
    try:
        return await response()
    finally:
        current.reset(token)
        request.finish()


def asgi_app(app: App) -> App:
    async def serve(scope: Any, receive: Any, send: Any) -> Any:
        # The task for a request on a kept connection can inherit the last request's context.
        if current.get() is not None:
            current.set(None)
        tag = _asgi_tag(scope)
        return await (app(scope, receive, send) if tag is None else _serve_asgi(lambda: app(scope, receive, send), tag))

    return serve


def asgi_method(call: App, framework: str) -> App:
    async def serve(self: Any, scope: Any, receive: Any, send: Any) -> Any:
        tag = _asgi_tag(scope)
        if tag is None and current.get() is None:
            return await call(self, scope, receive, send)
        return await _serve_asgi(lambda: call(self, scope, receive, send), tag, framework, self)

    return serve
