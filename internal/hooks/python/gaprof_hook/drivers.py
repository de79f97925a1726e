"""Counts statements.

psycopg, psycopg2 and sqlite3 are watched themselves, which also shows the statements that open and end a
transaction. Any other driver is seen through Django's ORM or SQLAlchemy.
"""

from __future__ import annotations

import functools
import time
from typing import Any, Callable, Iterator

from .request import Description, Operation, Rendered, active

Method = Callable[..., Any]
# libpq's transaction status outside a transaction.
IDLE = 0


def _argument(args: tuple[Any, ...], keywords: dict[str, Any], position: int, *names: str) -> Any:
    return args[position] if len(args) > position else next((keywords[name] for name in names if name in keywords), None)


def _psycopg_statement(cursor: Any, args: tuple[Any, ...], keywords: dict[str, Any], is_many: bool) -> Description:
    text = _argument(args, keywords, 0, "query")
    text = text.as_string(cursor) if hasattr(text, "as_string") else text
    values = None if is_many else _argument(args, keywords, 1, "vars", "params")
    has_placeholders = is_many or values is not None
    request = active()
    if values and request is not None and request.wants_values and hasattr(cursor, "mogrify"):
        try:
            rendered = cursor.mogrify(text, values)
            values = Rendered(rendered.decode() if isinstance(rendered, bytes) else rendered)
        except Exception:  # The statement is about to fail for the same reason, and the app must see that error.
            values = None
    return "postgres%" if has_placeholders else "postgres", text, values


def _count_begin(connection: Any) -> None:
    """Counts the BEGIN that psycopg sends by itself, as the database does."""
    request = active()
    if request is not None:
        with request.guard:
            if not connection.closed and not connection.autocommit and connection.info.transaction_status == IDLE:
                Operation(request, lambda: ("postgres", "BEGIN", None)).report(0)


def _psycopg_execute(original: Method, is_many: bool) -> Method:
    def execute(self: Any, *args: Any, **keywords: Any) -> Any:
        request = active()
        if request is None:
            return original(self, *args, **keywords)
        _count_begin(self.connection)
        with Operation(request, lambda: _psycopg_statement(self, args, keywords, is_many)) as operation:
            result = original(self, *args, **keywords)
            operation.count(self)
            return result

    return functools.wraps(original)(execute)


def _psycopg_execute_async(original: Method, is_many: bool) -> Method:
    async def execute(self: Any, *args: Any, **keywords: Any) -> Any:
        request = active()
        if request is None:
            return await original(self, *args, **keywords)
        _count_begin(self.connection)
        with Operation(request, lambda: _psycopg_statement(self, args, keywords, is_many)) as operation:
            result = await original(self, *args, **keywords)
            operation.count(self)
            return result

    return functools.wraps(original)(execute)


def _transaction_end(connection: Any, text: str) -> Operation | None:
    request = active()
    if request is not None:
        with request.guard:
            if not connection.closed and connection.info.transaction_status != IDLE:
                return Operation(request, lambda: ("postgres", text, None))
    return None


def _psycopg_end(original: Method, text: str) -> Method:
    def end(self: Any) -> Any:
        operation = _transaction_end(self, text)
        if operation is None:
            return original(self)
        with operation:
            return original(self)

    return functools.wraps(original)(end)


def _psycopg_end_async(original: Method, text: str) -> Method:
    async def end(self: Any) -> Any:
        operation = _transaction_end(self, text)
        if operation is None:
            return await original(self)
        with operation:
            return await original(self)

    return functools.wraps(original)(end)


def psycopg(module: Any) -> None:
    for cursor in (module.Cursor, module.ServerCursor):
        cursor.execute, cursor.executemany = _psycopg_execute(cursor.execute, False), _psycopg_execute(cursor.executemany, True)
        cursor.gaprof_watches = True
    for cursor in (module.AsyncCursor, module.AsyncServerCursor):
        cursor.execute = _psycopg_execute_async(cursor.execute, False)
        cursor.executemany = _psycopg_execute_async(cursor.executemany, True)
    for connection, wrap in ((module.Connection, _psycopg_end), (module.AsyncConnection, _psycopg_end_async)):
        connection.commit, connection.rollback = wrap(connection.commit, "COMMIT"), wrap(connection.rollback, "ROLLBACK")


def _subclass(base: Any, **members: Any) -> Any:
    """The classes of a driver in C cannot be changed, but the driver takes subclasses of them."""
    if not isinstance(base, type) or hasattr(base, "gaprof_watches"):
        return base
    return type(base.__name__, (base,), {"__module__": base.__module__, "gaprof_watches": True, **members})


def psycopg2(module: Any) -> None:
    extensions, connect = module.extensions, module._connect

    @functools.lru_cache(maxsize=256)
    def cursor_class(base: Any) -> Any:
        if not isinstance(base, type):
            return base
        return _subclass(base, execute=_psycopg_execute(base.execute, False), executemany=_psycopg_execute(base.executemany, True))  # type: ignore[attr-defined]

    @functools.lru_cache(maxsize=256)
    def connection_class(base: Any) -> Any:
        def cursor(self: Any, name: Any = None, cursor_factory: Any = None, *args: Any, **keywords: Any) -> Any:
            factory = cursor_class(cursor_factory or self.cursor_factory or extensions.cursor)
            return extensions.connection.cursor(self, name, factory, *args, **keywords)

        # This class comes after a subclass such as DictConnection, which chooses its cursor and then calls on.
        watched = _subclass(
            extensions.connection,
            cursor=cursor,
            commit=_psycopg_end(extensions.connection.commit, "COMMIT"),
            rollback=_psycopg_end(extensions.connection.rollback, "ROLLBACK"),
        )
        if base is extensions.connection:
            return watched
        is_subclass = isinstance(base, type) and issubclass(base, extensions.connection)
        return type(base.__name__, (base, watched), {"__module__": base.__module__}) if is_subclass else base

    def watched_connect(dsn: Any, connection_factory: Any = None, **keywords: Any) -> Any:
        return connect(dsn, connection_factory=connection_class(connection_factory or extensions.connection), **keywords)

    module._connect = watched_connect


@functools.lru_cache(maxsize=256)
def _sqlite_cursor(base: Any) -> Any:
    """SQLite does most of a query's work as the rows are fetched."""

    def execute(name: str) -> Method:
        def run(self: Any, *args: Any, **keywords: Any) -> Any:
            request = active()
            self.gaprof_operation = None
            if request is None:
                return getattr(base, name)(self, *args, **keywords)
            values = _argument(args, keywords, 1, "params") if name == "execute" else None
            # Django's cursor takes %s for a placeholder.
            kind = "sqlite%" if hasattr(base, "convert_query") and (values is not None or name == "executemany") else "sqlite"
            with Operation(request, lambda: (kind, _argument(args, keywords, 0, "query"), values)) as operation:
                result = getattr(base, name)(self, *args, **keywords)
                operation.count(self)
            self.gaprof_operation = operation
            return result

        return run

    def fetch(name: str) -> Method:
        def run(self: Any, *args: Any, **keywords: Any) -> Any:
            if self.gaprof_operation is None:
                return getattr(base, name)(self, *args, **keywords)
            with self.gaprof_operation as operation:
                result = getattr(base, name)(self, *args, **keywords)
                operation.rows = int(result is not None) if name == "fetchone" else len(result)
                return result

        return run

    def iterate(self: Any) -> Any:
        return self if self.gaprof_operation is None else _timed_rows(self, self.gaprof_operation)

    members = {name: execute(name) for name in ("execute", "executemany", "executescript")}
    members.update({name: fetch(name) for name in ("fetchone", "fetchmany", "fetchall")})
    return _subclass(base, gaprof_operation=None, __iter__=iterate, **members)


def _timed_rows(cursor: Any, operation: Operation) -> Iterator[Any]:
    elapsed = 0
    try:
        while True:
            started = time.perf_counter_ns()
            row = next(cursor, cursor)
            elapsed += time.perf_counter_ns() - started
            if row is cursor:
                return
            operation.rows += 1
            yield row
    finally:
        operation.report(elapsed)


def sqlite(module: Any) -> None:
    connect = module.connect

    @functools.lru_cache(maxsize=256)
    def connection_class(base: Any) -> Any:
        def cursor(self: Any, *args: Any, **keywords: Any) -> Any:
            if active() is None or base.cursor is not module.Connection.cursor:
                return base.cursor(self, *args, **keywords)
            return base.cursor(self, _sqlite_cursor(_argument(args, keywords, 0, "factory") or module.Cursor))

        def shortcut(name: str) -> Method:
            def run(self: Any, *args: Any, **keywords: Any) -> Any:
                if active() is None or getattr(base, name) is not getattr(module.Connection, name):
                    return getattr(base, name)(self, *args, **keywords)
                return getattr(self.cursor(), name)(*args, **keywords)

            return run

        return _subclass(base, cursor=cursor, **{name: shortcut(name) for name in ("execute", "executemany", "executescript")})

    def watched_connect(*args: Any, **keywords: Any) -> Any:
        factory_position = 5
        if len(args) <= factory_position:
            keywords["factory"] = connection_class(keywords.get("factory", module.Connection))
        return connect(*args, **keywords)

    module.connect = functools.wraps(connect)(watched_connect)


def _kind(database: str, has_percent_placeholders: bool) -> str:
    kind = {"postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}.get(database, "sql")
    return kind + "%" * has_percent_placeholders


def django(module: Any) -> None:
    def wrap(original: Method, is_many: bool) -> Method:
        def execute(self: Any, text: Any, values: Any, *rest: Any) -> Any:
            request = active()
            if request is None or hasattr(self.cursor, "gaprof_watches"):
                return original(self, text, values, *rest)
            with Operation(request, lambda: (_kind(self.db.vendor, values is not None), text, None if is_many else values)) as operation:
                result = original(self, text, values, *rest)
                operation.count(self.cursor)
                return result

        return execute

    wrapper = module.CursorWrapper
    wrapper._execute, wrapper._executemany = wrap(wrapper._execute, False), wrap(wrapper._executemany, True)


def sqlalchemy(module: Any) -> None:
    """Wraps each dialect as it is first used, since most override the methods that execute."""

    def wrap(dialect: Any, original: Method, is_many: bool) -> Method:
        def execute(cursor: Any, text: Any, values: Any = None, *rest: Any, **keywords: Any) -> Any:
            request = active()
            if request is None or hasattr(cursor, "gaprof_watches") or dialect.driver == "psycopg":
                return original(cursor, text, values, *rest, **keywords)
            kind = _kind(dialect.name, dialect.paramstyle in ("format", "pyformat"))
            with Operation(request, lambda: (kind, text, None if is_many else values)) as operation:
                result = original(cursor, text, values, *rest, **keywords)
                operation.count(cursor)
                return result

        return execute

    # SQLAlchemy inspects the constructors of engines and dialects for their options, so those stay as they are.
    connect = module.Connection.__init__

    @functools.wraps(connect)
    def __init__(self: Any, engine: Any, *args: Any, **keywords: Any) -> None:
        dialect = engine.dialect
        if not hasattr(dialect, "gaprof_watches"):
            dialect.gaprof_watches = True
            dialect.do_execute, dialect.do_executemany = wrap(dialect, dialect.do_execute, False), wrap(dialect, dialect.do_executemany, True)
        connect(self, engine, *args, **keywords)

    module.Connection.__init__ = __init__
