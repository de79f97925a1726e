"""`gaprof exec` puts this module first on PYTHONPATH, so every Python process imports it at its start."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    try:
        if "GAPROF_HOOK_SOCKET" in os.environ and sys.version_info >= (3, 8):
            from gaprof_hook import patches

            patches.install()
    finally:
        sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    # This module hides the system's own, which must still run.
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_start()
