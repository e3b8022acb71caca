"""A minimal LSP client over real standard input and output, for timing the server."""

import json
import subprocess
import time
from pathlib import Path


class Client:
    def __init__(self, binary, path, kernels, settings=None, folder=None, **options):
        self.process = subprocess.Popen([binary, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.document = {"uri": Path(path).resolve().as_uri()}
        self.version = self.last_id = 0
        self.published = set()
        #: The last diagnostics, and the exports that the server has announced and nobody has yet asked for.
        self.latest, self.announced = [], []
        settings, root = {"kernels": kernels, **(settings or {})}, folder and Path(folder).resolve().as_uri()
        self.request("initialize", {"capabilities": {}, "rootUri": root, "initializationOptions": settings})
        self.notify("initialized", {})

    def send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def notify(self, method, params):
        self.send({"method": method, "params": params})

    def wait(self, is_wanted):
        while True:
            length = None
            while line := self.process.stdout.readline().strip():
                if line.startswith(b"Content-Length"):
                    length = int(line.split(b":")[1])
            if length is None:
                raise EOFError("the server has stopped")
            message = json.loads(self.process.stdout.read(length))
            if message.get("method") == "textDocument/publishDiagnostics":
                self.published.add(message["params"].get("version"))
                self.latest = message["params"]["diagnostics"]
            elif message.get("method") == "tensorlint/export":
                self.announced.append(message["params"]["model"])
            if is_wanted(message):
                return message

    def request(self, method, params):
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        return self.wait(lambda message: message.get("id") == self.last_id and "method" not in message).get("result")

    def diagnostics(self):
        """Waits for the diagnostics of the current version."""
        published = self.wait(
            lambda message: (
                message.get("method") == "textDocument/publishDiagnostics"
                and message["params"].get("version") == self.version
            )
        )
        return published["params"]["diagnostics"]

    def next_export(self):
        """Waits until a Python module shows another export, and gives its path."""
        if not self.announced:
            self.wait(lambda _: self.announced)
        return self.announced.pop(0)

    def open(self, text, language="onnx"):
        item = {**self.document, "languageId": language, "version": self.version, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return self.diagnostics()

    def change(self, start, end, text):
        self.version += 1
        span = {"start": position(*start), "end": position(*end)}
        params = {
            "textDocument": {**self.document, "version": self.version},
            "contentChanges": [{"range": span, "text": text}],
        }
        self.notify("textDocument/didChange", params)

    def keystroke(self, start, end, text):
        """Makes an edit, and gives the seconds until its diagnostics came and how many of them are errors."""
        began = time.perf_counter()
        self.change(start, end, text)
        found = self.diagnostics()
        return time.perf_counter() - began, sum(diagnostic["severity"] == 1 for diagnostic in found)

    def memory(self, field):
        """A figure from Linux's process status, in MiB."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def close(self):
        self.request("shutdown", None)
        self.notify("exit", None)
        self.process.wait()


def position(line, character):
    return {"line": line, "character": character}
