"""Serves /spin?n=, /nap?n= and /handoff?n=. With the argument "fork", a worker does."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

pool = ThreadPoolExecutor(1)


def spin(n):
    """Takes about n milliseconds."""
    x = 0
    for i in range(n * 20000):
        x += i % 7


def nap(millis):
    time.sleep(millis / 1000)


def housekeeping(parent):
    while os.getppid() == parent:
        time.sleep(0.02)
    os._exit(0)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, n = self.path.partition("?n=")
        n = int(n or 0)
        if path == "/spin":
            spin(n)
        elif path == "/nap":
            nap(n)
        else:
            pool.submit(spin, n).result()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *args):
        pass


def main():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if sys.argv[1:] == ["fork"] and os.fork():
        os.wait()
        return
    threading.Thread(target=housekeeping, args=[os.getppid()], daemon=True).start()
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


main()
