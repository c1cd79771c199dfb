"""A mock of an OpenAI-compatible endpoint."""

import contextlib
import inspect
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-Very-Secret-Key-1234"


def last_legal(request):
    return re.search("Legal actions: (.*)", request["messages"][-1]["content"])[1].split(", ")[-1]


def completion(content, finish_reason="stop", **more):
    choice = {"message": {"role": "assistant", "content": content, **more}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        self.server.headers, self.server.path = self.headers, self.path
        answer, status = self.server.answer(request), 200
        if isinstance(answer, int):
            answer, status = {"error": {"message": f"no luck with {self.headers['Authorization']}"}}, answer
        elif isinstance(answer, str | None):
            answer = completion(answer)
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Retry-After-Ms": "1"}
        for name, value in (usual | self.server.more_headers).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for chunk in answer if inspect.isgenerator(answer) else [json.dumps(answer).encode()]:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    """Its `answer` turns a request into a model's words, an HTTP status, a whole body or a body's chunks."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer = [], lambda request: f"Hmm, let me see.\nMOVE: {last_legal(request)}"
        server.more_headers = {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()
