"""A mock of the Messages API, whose part is played by generators.

A script yields a `Call` and is sent its `Result`, or a list of calls to have them run in parallel.
A bare `yield`, or its end, ends the turn. It runs in the test's process, so it can assert on the
state of things between two calls.
"""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

LAST_WORDS = "ThatIsAll"


class Call(NamedTuple):
    tool: str
    input: dict


class Result(NamedTuple):
    text: str
    failed: bool


def bash(command):
    return Call("Bash", {"command": command})


def subagent(role):
    """Start an isolated subagent that follows the script named `role`."""
    task = {"description": role, "prompt": prompt(role), "subagent_type": "general-purpose"}
    return Call("Agent", {**task, "isolation": "worktree", "run_in_background": False})


def prompt(role):
    return f"Play the role [{role}]"


class Actor:
    def __init__(self, script):
        self.script = script
        self.finished = False
        self.heard = ""
        """All the text of the latest request: the system prompt and the messages."""
        self._awaited = None

    def reply(self, request):
        """The next calls, by their ids."""
        self.heard = "\n".join(_texts([request.get("system"), request["messages"]]))
        results = dict(_results(request["messages"]))
        if isinstance(self._awaited, list):
            outcome = [results[awaited] for awaited in self._awaited]
        else:
            outcome = self._awaited and results[self._awaited]
        self._awaited = None
        try:
            step = self.script.send(outcome)
        except StopIteration:
            self.finished, step = True, None
        if step is None:
            return {}
        parallel = isinstance(step, list)
        calls = {f"toolu_{uuid.uuid4().hex}": call for call in (step if parallel else [step])}
        self._awaited = list(calls) if parallel else next(iter(calls))
        return calls


class Model(ThreadingHTTPServer):
    """Serves a socket that is already listening, for as long as the `with` block lasts."""

    def __init__(self, listener, scripts):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.actors = {role: Actor(script) for role, script in scripts.items()}
        self.failures = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        if self.failures:
            raise self.failures[0]

    def reply(self, request):
        if request.get("tools"):  # without any, the client only wants a title or a summary
            opening = json.dumps(next(m for m in request["messages"] if m["role"] == "user"))
            for role, actor in self.actors.items():
                if prompt(role) in opening:
                    try:
                        return actor.reply(request)
                    except BaseException as failure:
                        self.failures.append(failure)
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(ConnectionError):
            if not request.get("stream"):
                self.send_error(404)
                return
            events = _events(request["model"], self.server.reply(request))
            stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(stream.encode())

    def log_message(self, *args):
        pass


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get("text"), value.get("content")])


def _results(messages):
    for message in messages:
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "tool_result":
                content = block.get("content", "")
                if isinstance(content, list):
                    content = "\n".join(part.get("text", "") for part in content)
                text = content.partition("<system-reminder>")[0].strip()
                yield block["tool_use_id"], Result(text, block.get("is_error", False))


def _events(model, calls):
    blocks = [
        (
            {"type": "tool_use", "id": call_id, "name": call.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call.input)},
        )
        for call_id, call in calls.items()
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS})]
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message |= {"model": model, "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}
