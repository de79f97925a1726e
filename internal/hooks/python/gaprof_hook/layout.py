"""Tells the app's files from those of its libraries, also where the app is an installed package."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from typing import Any, Iterable, Iterator

from . import channel

INSTALLED = re.compile(r"/(?:site|dist)-packages/")
# These packages start apps or give them routes, and are none.
FRAMEWORKS = frozenset(
    "gunicorn uvicorn hypercorn daphne waitress granian uwsgi gevent opentelemetry ddtrace newrelic debugpy coverage"
    " django rest_framework ninja channels flask werkzeug fastapi starlette".split()
)

_libraries = [os.path.dirname(channel.HERE), os.path.dirname(os.path.abspath(os.__file__))]
# The first is the app's working folder, and the others are installed packages.
_own: list[str] = []
_described = (0, "")


def is_own(file: str) -> bool:
    """gaprof applies the same rule to a sampler's frames."""
    if file.startswith("<") or not os.path.splitext(file)[1]:
        return False
    file = os.path.abspath(file)
    if any(file == path or file.startswith(path + "/") for path in _own[1:]):
        return True
    return not INSTALLED.search(file) and not any(file.startswith(folder + "/") for folder in _libraries)


def describe(framework: str, app: Any) -> bool:
    """Tells gaprof where the app's code is, once for each process and framework. Returns whether anything changed."""
    global _described
    if _described[0] == os.getpid() and (_described[1] or not framework):
        return False
    _described = (os.getpid(), framework)
    _own[:] = [os.getcwd(), *(os.path.abspath(path) for path in os.environ.get("GAPROF_AGENT_APP", "").split(",") if path)]
    packages = {*_launched(), *_main_packages(_views(framework, app))} - FRAMEWORKS
    # By custom, an app's plug-ins start with its name.
    packages.update([name for name in list(sys.modules) if "." not in name and name.split("_")[0] in packages])
    _own.extend(path for name in sorted(packages) for path in _installed_paths(name))
    frameworks = [name for name in ("django", "sqlalchemy") if name in sys.modules]
    channel.emit(event="app", frameworks=frameworks, own=_own, libraries=_libraries)
    return True


def _launched() -> Iterator[str]:
    """Yields the packages that the command starts: by `-m`, a console script, package.module:app, or Django's settings."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    names = [spec.name if spec else os.path.basename(sys.argv[0]), os.environ.get("DJANGO_SETTINGS_MODULE", "")]
    names += [argument for argument in sys.argv[1:] if re.match(r"[A-Za-z_][\w.]*:[A-Za-z_]", argument)]
    return (re.split(r"[.:-]", name)[0] for name in names if name)


def _views(framework: str, app: Any) -> Iterable[Any]:
    if framework == "django":
        return _django_views(sys.modules["django.urls"].get_resolver().url_patterns)
    if framework == "flask":
        return list(app.view_functions.values())
    return [route.endpoint for route in getattr(app, "routes", ()) if hasattr(route, "endpoint")] if framework else []


def _django_views(patterns: Iterable[Any]) -> Iterator[Any]:
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from _django_views(pattern.url_patterns)
        else:
            yield pattern.callback


def _main_packages(views: Iterable[Any]) -> list[str]:
    """An installed package with more views than the project that mounts it is the app."""
    counts = Counter((getattr(view, "__module__", None) or "").partition(".")[0] for view in views)
    in_project = sum(count for name, count in counts.items() if name in sys.modules and not _installed_paths(name))
    return [name for name, count in counts.items() if count > in_project]


def _installed_paths(package: str) -> list[str]:
    module = sys.modules.get(package)
    paths = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
    return [path for path in paths if INSTALLED.search(path)]
