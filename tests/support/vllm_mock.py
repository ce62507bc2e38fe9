"""A mock of vLLM's HTTP API over a transformers model, written from vLLM's source, with faults that tests can set."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
import transformers

STANDARD_FIELDS = {"model", "prompt", "max_tokens", "temperature", "top_p", "seed", "logprobs"}
MAX_LOGPROBS = 20
ONE_AT_A_TIME = threading.Lock()


class Refusal(Exception):
    """A request that the mock refuses. Its argument is the HTTP status."""


@cache
def loaded(folder):
    """Return the model and the tokenizer in a folder, loading them only once."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


class Vllm:
    """The mock's model, its faults and its record of requests.

    The `old` edition ignores `logprob_token_ids`. The `standard` edition has only OpenAI's fields and routes.
    """

    def __init__(self, folder, *, name="judge", edition="new", key=None, lift=0.0):
        self.folder, self.name, self.edition, self.key = folder, name, edition, key
        self.root, self.max_model_len, self.others = "/models/judge", 512, []
        self.lift = lift
        """Added to the logits of A and B, which a random model does not favour."""
        self.alter = lambda logits: logits
        """Changes the logits, as other weights or noise would."""
        self.intercept = lambda handler, body: False
        """Called first on each request. It returns true if it has dealt with the request itself."""
        self.edit = lambda body, answer: None
        """Changes a completion in place before it is sent."""
        self.requests, self.connections = [], set()
        self.in_progress = self.most_in_progress = 0
        self.stopped = threading.Event()

    @property
    def tokenizer(self):
        """The model's tokenizer."""
        return loaded(self.folder)[1]

    def holds(self, body, text):
        """Return whether a request's prompt is a list of tokens that contains this text."""
        prompt = (body or {}).get("prompt")
        return isinstance(prompt, list) and text in self.tokenizer.decode(prompt)

    def answer(self, path, body):
        """Return the JSON answer to a request, or raise `Refusal`."""
        if path == "/v1/models":
            card = {"object": "model", "owned_by": "vllm", "root": self.root, "parent": None}
            return {"data": [card | {"id": self.name, "max_model_len": self.max_model_len}, *self.others]}
        if body["model"] not in (self.name, *(other["id"] for other in self.others)):
            raise Refusal(404)
        if path == "/detokenize" and self.edition != "standard":
            return {"prompt": self.tokenizer.decode(body["tokens"])}
        if path != "/v1/completions":
            raise Refusal(404)
        with ONE_AT_A_TIME, torch.inference_mode():
            answer = self._completion(body)
        self.edit(body, answer)
        return answer

    def _completion(self, body):
        prompt = self.tokenizer(body["prompt"]).input_ids if isinstance(body["prompt"], str) else body["prompt"]
        count, prompt_count = body.get("logprobs"), body.get("prompt_logprobs")
        wanted = body.get("logprob_token_ids") if self.edition == "new" else None
        if (
            len(prompt) + body["max_tokens"] > self.max_model_len
            or max(count or 0, prompt_count or 0) > MAX_LOGPROBS
            or (wanted and count is None)
            or (self.edition == "standard" and body.keys() - STANDARD_FIELDS)
        ):
            raise Refusal(400)
        first, written, reason = self._logprobs(prompt), [], "length"
        while len(written) < body["max_tokens"] and reason == "length":
            row = (self._logprobs(prompt + written) if written else first)[-1]
            # At any temperature the least likely token may be drawn, and is then listed too.
            written.append(int(row.argmin() if body["temperature"] else row.argmax()))
            reason = "stop" if written[-1] == self.tokenizer.eos_token_id else "length"
        text = self.tokenizer.decode(written, skip_special_tokens=True)
        choice = {"index": 0, "text": text, "finish_reason": reason, "logprobs": None, "prompt_logprobs": None}
        if count is not None:
            by_id = body.get("return_tokens_as_token_ids")
            top = {
                f"token_id:{token}" if by_id else self.tokenizer.decode([token]): max(float(first[-1, token]), -9999.0)
                for token in [written[0], *(wanted or first[-1].topk(count).indices.tolist())]
            }
            choice["logprobs"] = {"tokens": [*top][:1], "token_logprobs": [*top.values()][:1], "top_logprobs": [top]}
        if prompt_count is not None:
            choice["prompt_logprobs"] = [None] + [
                {
                    listed: {"logprob": float(row[listed])}
                    for listed in [token, *row.topk(prompt_count).indices.tolist()]
                }
                for token, row in zip(prompt[1:], first, strict=False)
            ]
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(written)}
        return {"object": "text_completion", "model": body["model"], "choices": [choice], "usage": usage}

    def _logprobs(self, tokens):
        logits = loaded(self.folder)[0](torch.tensor([tokens])).logits[0]
        logits[:, self.tokenizer.convert_tokens_to_ids(["A", "B"])] += self.lift
        return self.alter(logits).log_softmax(dim=1)


class Handler(BaseHTTPRequestHandler):
    """One connection to the mock. Its ways of answering return True, so that an `intercept` can end in one."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        mock, size = self.server.mock, int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        with self.server.counting:
            mock.requests.append((self.path, body))
            mock.connections.add(self.client_address)
            mock.in_progress += 1
            mock.most_in_progress = max(mock.most_in_progress, mock.in_progress)
        try:
            if mock.intercept(self, body):
                return
            if mock.key and self.path.startswith("/v1") and self.headers["Authorization"] != f"Bearer {mock.key}":
                raise Refusal(401)
            status, answer = 200, mock.answer(self.path, body)
        except Refusal as refusal:
            status, answer = refusal.args[0], {"error": {"message": f"Cannot take {body}"}}
        finally:
            with self.server.counting:
                mock.in_progress -= 1
        self.send(status, json.dumps(answer).encode())

    do_GET = do_POST

    def send(self, status, content=b"{}", **headers):
        """Send a whole answer."""
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        return True

    def hang(self):
        """Send nothing until the client leaves."""
        self.rfile.read(1)
        return self.drop()

    def drop(self):
        """Close the connection without an answer."""
        self.close_connection = True
        return True

    def drip(self):
        """Send a header without end, one byte at a time, until the client leaves."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not self.server.mock.stopped.wait(0.02):
            self.wfile.write(b".")
        return self.drop()

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """An HTTP server that, when it is closed, ends its connections and waits for their threads."""

    request_queue_size = 64
    daemon_threads = False

    def __init__(self, port, mock):
        self.mock, self.counting, self._accepted = mock, threading.Lock(), []
        super().__init__(("127.0.0.1", port), Handler)

    def process_request(self, request, client_address):
        self._accepted.append(request)
        super().process_request(request, client_address)

    def server_close(self):
        for connection in self._accepted:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # A TLS socket's version is not thread-safe.
        super().server_close()


@contextmanager
def serving(mock, *, port=0, tls=None):
    """Serve the mock on a loopback port, and yield it with its `url` set."""
    with Server(port, mock) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        mock.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield mock
        finally:
            mock.stopped.set()
            server.shutdown()
            thread.join()
