"""The part of `gaprof exec` that runs inside a Python app."""
