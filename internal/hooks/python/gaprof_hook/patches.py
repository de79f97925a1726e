"""Patches servers, drivers and HTTP clients as the app imports them."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

from . import channel, drivers, servers
from .request import Operation, active, current

Patch = Callable[[Any], None]


def _entry(class_name: str, wrap: Callable[..., Any], framework: str) -> Patch:
    """A framework's own entry serves under any server."""

    def patch(module: Any) -> None:
        owner = getattr(module, class_name)
        owner.__call__ = functools.wraps(owner.__call__)(wrap(owner.__call__, framework))
        channel.emit(event="serving")

    return patch


def _gunicorn(module: Any) -> None:
    load = module.Worker.load_wsgi
    wsgi_workers = {"SyncWorker", "ThreadWorker", "AsyncWorker"}

    def load_wsgi(self: Any) -> None:
        load(self)
        if any(base.__name__ in wsgi_workers for base in type(self).__mro__):
            self.wsgi = servers.wsgi_app(self.wsgi)

    module.Worker.load_wsgi = load_wsgi
    channel.emit(event="serving")


def _uvicorn(module: Any) -> None:
    original = module.Config.load

    def load(self: Any) -> None:
        original(self)
        self.loaded_app = servers.asgi_app(self.loaded_app)

    module.Config.load = load
    channel.emit(event="serving")


def _wsgiref(module: Any) -> None:
    set_app = module.WSGIServer.set_app

    def set_watched_app(self: Any, application: Any) -> None:
        set_app(self, servers.wsgi_app(application))
        channel.emit(event="serving")

    module.WSGIServer.set_app = set_watched_app


def _http_client(module: Any) -> None:
    """urllib and requests both send through http.client. A call lasts until the headers of its response."""
    connection = module.HTTPConnection
    put, get = connection.putrequest, connection.getresponse

    def putrequest(self: Any, method: str, url: str, *args: Any, **keywords: Any) -> Any:
        request = active()
        self.gaprof_call = None
        if request is not None:
            target = url if "://" in url else f"//{self.host}:{self.port}{url}"
            self.gaprof_call = Operation(request, lambda: ("http", f"{method} {target.partition('?')[0]}", None))
            self.gaprof_call.start_clock()
        return put(self, method, url, *args, **keywords)

    def stopping(original: Callable[..., Any]) -> Callable[..., Any]:
        def stop(self: Any, *args: Any, **keywords: Any) -> Any:
            call, self.gaprof_call = self.gaprof_call, None
            try:
                return original(self, *args, **keywords)
            finally:
                if call is not None:
                    call.stop_clock()

        return stop

    connection.gaprof_call = None
    connection.putrequest, connection.getresponse, connection.close = putrequest, stopping(get), stopping(connection.close)


def _httpx(module: Any) -> None:
    send, send_async = module.HTTPTransport.handle_request, module.AsyncHTTPTransport.handle_async_request

    def describe(message: Any) -> Any:
        return lambda: ("http", f"{message.method} //{message.url.netloc.decode()}{message.url.path}", None)

    def handle_request(self: Any, request: Any) -> Any:
        ours = active()
        if ours is None:
            return send(self, request)
        with Operation(ours, describe(request)):
            return send(self, request)

    async def handle_async_request(self: Any, request: Any) -> Any:
        ours = active()
        if ours is None:
            return await send_async(self, request)
        with Operation(ours, describe(request)):
            return await send_async(self, request)

    module.HTTPTransport.handle_request, module.AsyncHTTPTransport.handle_async_request = handle_request, handle_async_request


def _thread_pool(module: Any) -> None:
    """Work that a request hands to a pool stays that request's."""
    original = module.ThreadPoolExecutor.submit

    def submit(self: Any, work: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        request = active()
        if request is None:
            return original(self, work, *args, **keywords)

        def carried() -> Any:
            token = current.set(request)
            try:
                return work(*args, **keywords)
            finally:
                current.reset(token)

        return original(self, carried)

    module.ThreadPoolExecutor.submit = submit


PATCHES: dict[str, Patch] = {
    "gunicorn.workers.base": _gunicorn,
    "uvicorn.config": _uvicorn,
    "wsgiref.simple_server": _wsgiref,
    "django.core.handlers.wsgi": _entry("WSGIHandler", servers.wsgi_method, "django"),
    "django.core.handlers.asgi": _entry("ASGIHandler", servers.asgi_method, "django"),
    "flask.app": _entry("Flask", servers.wsgi_method, "flask"),
    "starlette.applications": _entry("Starlette", servers.asgi_method, "starlette"),
    "psycopg": drivers.psycopg,
    "psycopg2": drivers.psycopg2,
    "sqlite3.dbapi2": drivers.sqlite,
    "django.db.backends.utils": drivers.django,
    "sqlalchemy.engine.base": drivers.sqlalchemy,
    "http.client": _http_client,
    "httpx": _httpx,
    "concurrent.futures.thread": _thread_pool,
}


class _Loader:
    """Stands in for a module's loader until the module runs, and patches it afterwards."""

    def __init__(self, spec: Any) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        with channel.Guard():
            PATCHES[self._spec.name](module)


class _Finder:
    def __init__(self) -> None:
        # Another import hook may ask all finders in its turn, this one included.
        self._asking: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in PATCHES or name in self._asking:
            return None
        self._asking.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec: Any = next(filter(None, specs), None)
        finally:
            self._asking.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    # A .pth file may have imported a module already.
    for name in PATCHES.keys() & sys.modules.keys():
        with channel.Guard():
            PATCHES[name](sys.modules[name])
