"""A server with OpenAI's protocol on loopback, which can be told to misbehave."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


def hashed(text, width=64):
    """Counts of a text's words, so that every word that is read shows in the vector."""
    return np.bincount([zlib.crc32(word.encode()) % width for word in text.split()], minlength=width)


def error(status, message, **headers):
    return status, {"error": {"message": message}}, {"retry-after-ms": "1", **headers}


class Server:
    def __init__(self):
        self.embed = hashed
        self.fault = lambda texts: None
        """Returns a status, a body and headers in place of the right reply, or None."""
        self.requests = []
        """The path, headers and body of each."""
        self.port = 0
        self.start()

    @property
    def model(self):
        return f"http://127.0.0.1:{self.port}/v1#tiny"

    @property
    def texts(self):
        return [text for _, _, body in self.requests for text in body["input"]]

    def reply(self, texts):
        if not all(map(str.strip, texts)):
            return error(400, "An input is empty.")
        data = [{"index": at, "embedding": self.embed(text).tolist()} for at, text in enumerate(texts)]
        return 200, {"data": data[::-1]}, {}

    def start(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.requests.append((self.path, dict(self.headers), body))
                status, reply, headers = server.fault(body.get("input")) or server.reply(body["input"])
                content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.socket.close()
