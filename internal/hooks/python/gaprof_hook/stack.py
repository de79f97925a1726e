"""Finds the app's frames in the current stack. A template's tag, a serializer's field and a generic view count as frames."""

from __future__ import annotations

import functools
import os
import re
import sys
from types import FrameType
from typing import Callable, Optional

from . import channel, layout

MAX_FRAMES = 32

# A reader returns a frame as JSON, or "" if it is not the app's.
Reader = Callable[[FrameType], str]


class _Readers(dict):  # type: ignore[type-arg]
    """Has the reader for the frames of each file, or None."""

    def __missing__(self, file: str) -> Optional[Reader]:
        reader = next((reader for suffix, reader in _LIBRARY_READERS.items() if file.endswith(suffix)), None)
        if file == _ENTRY_FILE:
            reader = _entry
        elif reader is None and layout.is_own(file):
            reader = _function if file.endswith(".py") else _jinja
        self[file] = reader
        return reader


_readers = _Readers()


def reset() -> None:
    """Forgets which files are the app's."""
    _readers.clear()
    _place.cache_clear()
    _attribute.cache_clear()


def callers() -> str:
    """Returns the app's frames as JSON, innermost first."""
    found: list[str] = []
    frame: FrameType | None = sys._getframe(1)
    greenlet = sys.modules["greenlet"].getcurrent() if "greenlet" in sys.modules else None
    while frame is not None:
        reader = _readers[frame.f_code.co_filename]
        if reader is not None:
            if reader is _entry or len(found) == MAX_FRAMES:
                break
            text = reader(frame)
            if text and text not in found[-1:] and not (reader is _view and found):
                found.append(text)
        frame = frame.f_back
        # SQLAlchemy's asyncio layer runs a statement in a greenlet, whose parent has the app's frames.
        if frame is None and greenlet is not None and greenlet.parent is not None:
            greenlet = greenlet.parent
            frame = greenlet.gr_frame
    return "[" + ",".join(found) + "]"


@functools.lru_cache(maxsize=1 << 14)
def _place(file: str, line: int, function: str, first: int) -> str:
    if not layout.is_own(file):
        return ""
    return channel.encode({"file": os.path.abspath(file), "line": line, "function": function, "first": first})


def _entry(_: FrameType) -> str:
    """Marks where the request entered the app. The frames beyond started the server."""
    return ""


def _function(frame: FrameType) -> str:
    code = frame.f_code
    return _place(code.co_filename, frame.f_lineno, code.co_name, code.co_firstlineno)


def _jinja(frame: FrameType) -> str:
    template = frame.f_globals.get("__jinja_template__")
    return _place(frame.f_code.co_filename, template.get_corresponding_lineno(frame.f_lineno), "", 1) if template else ""


def _django_tag(frame: FrameType) -> str:
    if frame.f_code.co_name != "render_annotated":
        return ""
    node = frame.f_locals["self"]
    origin, token = getattr(node, "origin", None), getattr(node, "token", None)
    return _place(str(origin.name), token.lineno, "", 1) if origin and token else ""


def _serializer_field(frame: FrameType) -> str:
    if frame.f_code.co_name != "to_representation":
        return ""
    variables = frame.f_locals
    return _attribute(variables["self"].__class__, variables["field"].field_name) if "field" in variables else ""


def _view(frame: FrameType) -> str:
    """Stands in for a view that only declares its queryset, and so has no frame of its own."""
    return _attribute(frame.f_locals["self"].__class__, "queryset") if frame.f_code.co_name == "dispatch" else ""


@functools.lru_cache(maxsize=1 << 12)
def _attribute(owner: type, name: str) -> str:
    """Returns the line of a class that declares an attribute, or else lists it, or else the class's first line."""
    import linecache

    file = getattr(sys.modules.get(owner.__module__), "__file__", None) or "<unknown>"
    lines = linecache.getlines(file) if layout.is_own(file) else []
    start = next((i for i, line in enumerate(lines) if re.match(rf"\s*class {re.escape(owner.__name__)}\b", line)), None)
    if start is None:
        return ""
    end = next((i for i in range(start + 1, len(lines)) if re.match(r"(class|def) |@", lines[i])), len(lines))
    patterns = (rf"^\s+{re.escape(name)}\s*[=:]", rf"""["']{re.escape(name)}["']""")
    line = next((i for pattern in patterns for i in range(start, end) if re.search(pattern, lines[i])), start) + 1
    return channel.encode({"file": os.path.abspath(file), "line": line, "member": f"{owner.__name__}.{name}", "first": line})


_ENTRY_FILE = os.path.join(channel.HERE, "servers.py")
_LIBRARY_READERS: dict[str, Reader] = {
    "/django/template/base.py": _django_tag,
    "/rest_framework/serializers.py": _serializer_field,
    "/rest_framework/views.py": _view,
    "/django/views/generic/base.py": _view,
}
