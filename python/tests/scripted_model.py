import json

from support import LoopbackServer

USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 200}}


def call(name, **arguments):
    return {"tool_calls": [{"index": 0, "id": "call", "function": {"name": name, "arguments": json.dumps(arguments)}}]}


class ScriptedModel(LoopbackServer):
    """A Chat Completions server that gives `replies` in order and then repeats the last.

    A reply is a text, a delta, an HTTP status to refuse with, or a function that returns one of these.
    """

    def __init__(self):
        super().__init__()
        self.replies = ["done"]
        self.requests = []
        self.authorization = None

    def sent(self, role):
        """The texts of the last request's messages with this role."""
        contents = [message["content"] for message in self.requests[-1]["messages"] if message["role"] == role]
        return [text if isinstance(text, str) else "".join(part["text"] for part in text) for text in contents]

    def respond(self, request):
        self.requests.append(json.loads(request.rfile.read(int(request.headers["content-length"]))))
        self.authorization = request.headers["authorization"]
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply() if callable(reply) else reply
        if isinstance(reply, int):
            return reply, {}, b'{"error": {"message": "no"}}'
        deltas = [{"content": word} for word in reply.splitlines(keepends=True)] if isinstance(reply, str) else [reply]
        finish = "tool_calls" if "tool_calls" in deltas[0] else "stop"
        chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"delta": {}, "finish_reason": finish}], "usage": USAGE})
        stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
        return 200, {"content-type": "text/event-stream"}, stream.encode()
