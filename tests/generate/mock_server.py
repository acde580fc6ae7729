"""A server on a free local port, whose replies a test writes."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from music_eval.io.wav import wave_data, wave_header

RATE = 8000


def tone(seconds=1.0, hz=220.0):
    return 0.3 * np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE)


def wave(samples):
    return wave_header(len(samples), 1, RATE) + wave_data(samples)


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.body = json.loads(data) if data else None
        self.server.calls.append((self.path, self.body, dict(self.headers)))
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    do_GET = do_POST

    def start(self, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.start(status, Content_Length=len(data), **headers)
        self.wfile.write(data)

    def stream(self, timed_chunks, *, whole=True, **headers):
        """Send each chunk when its time has come, counted from now."""
        start = time.perf_counter()
        self.start(Transfer_Encoding="chunked", **headers)
        for seconds, data in timed_chunks:
            time.sleep(max(0, start + seconds - time.perf_counter()))
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n" if whole else b"")
        self.close_connection = not whole

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(answer):
    """Yield a server, which has `url` and `calls`. `answer` is given each `Call`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Call) as server:
        server.answer, server.calls = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
