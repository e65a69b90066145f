import hashlib
import json
import re
import uuid
from dataclasses import dataclass
from itertools import accumulate

from yaoyao.demo.endpoint import Raw, Request, ScriptedEndpoint

SHORTEST_CACHED_TOKENS = 1024
TOKENS_FOR_A_PICTURE = 1000


class Refused(Exception):
    def __init__(self, message, status=400, **fields):
        self.message, self.status, self.fields = message, status, fields


@dataclass
class Bill:
    """`read` is all input, with the cache's part."""

    read: int
    cache_read: int = 0
    cache_written: int = 0
    written: int = 0


class Mock(ScriptedEndpoint):
    """`script` gets each request in the form of Chat Completions. Four bytes count as a token."""

    path, model = "/v1/chat/completions", "scripted"

    def __init__(self, script, window=1_000_000):
        super().__init__(self.answer)
        self.model_script, self.window = script, window
        self.requests, self.bills, self.refusals, self.cached = [], [], [], set()

    def settings(self, provider):
        """Of a profile that uses it."""
        return {"provider": provider, "model": self.model, "base_url": self.url, "api_key": "sk-1"}

    @property
    def cached_share(self):
        return sum(bill.cache_read for bill in self.bills) / sum(bill.read for bill in self.bills)

    def answer(self, request):
        self.requests.append(request)
        try:
            expect(request.path.partition("?")[0] == self.path, f"No such route: {request.path}", 404)
            expect("sk-1" in str(request.headers), "Incorrect API key provided", 401)
            chat = self.as_chat(request.body)
            check_chat(chat)
            self.check(request.body, chat)
            bill = self.bill(request.body, chat)
        except Refused as refusal:
            self.refusals.append(refusal.message)
            return Raw(json.dumps(self.error(refusal)).encode(), refusal.status)
        say = self.model_script(Request(request.path, request.headers, chat))
        if isinstance(say, Raw):
            return say
        text = "".join(say.text)
        calls = [(one.id or f"call_{uuid.uuid4().hex[:12]}", one.name, as_text(one.arguments)) for one in say.calls]
        bill.written = tokens_in(text + "".join(arguments for _id, _name, arguments in calls)) + 1
        self.bills.append(bill)
        return event_stream(self.events(request.body, text, calls, say.finish_reason, bill))

    def as_chat(self, body):
        return body

    def check(self, body, chat):
        pass

    def error(self, refusal):
        return {"error": {"message": refusal.message, "type": "invalid_request_error", **refusal.fields}}

    def too_long(self, tokens):
        message = f"This model's maximum context length is {self.window} tokens. However, you requested {tokens}."
        return Refused(message, code="context_length_exceeded")

    def bill(self, body, chat):
        """A cache that serves whatever beginning an earlier request had."""
        prefixes, ends = self.prefixes([*chat.get("tools", []), *chat["messages"]])
        served = max((end for prefix, end in zip(prefixes, ends, strict=True) if prefix in self.cached), default=0)
        self.cached.update(prefixes)
        return Bill(ends[-1], served if served >= SHORTEST_CACHED_TOKENS else 0)

    def prefixes(self, blocks):
        """The hash of the request up to each block, and its tokens."""
        digest, hashes = hashlib.sha256(), []
        for block in blocks:
            digest.update(json.dumps(block).encode())
            hashes.append(digest.hexdigest())
        ends = list(accumulate(map(tokens_in, blocks)))
        if ends[-1] > self.window:
            raise self.too_long(ends[-1])
        return hashes, ends


def expect(condition, message, status=400, **fields):
    if not condition:
        raise Refused(message, status, **fields)


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def tokens_in(value):
    match value:
        case {"type": "image" | "image_url" | "input_image"}:
            return TOKENS_FOR_A_PICTURE
        case dict():
            return sum(1 + tokens_in(item) for item in value.values())
        case list():
            return sum(map(tokens_in, value))
    return len(str(value).encode()) // 4


def event_stream(events):
    def framed(event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    return Raw(map(framed, events), headers={"Content-Type": "text/event-stream"})


def check_chat(chat):
    """What every provider asks of tools, and of calls and their results."""
    functions = [tool["function"] for tool in chat.get("tools", [])]
    expect(len(functions) <= 128, "Invalid 'tools': array too long. Expected an array with maximum length 128.")
    expect(len({one["name"] for one in functions}) == len(functions), "Tool names must be unique.")
    for function in functions:
        schema = function["parameters"]
        expect(re.fullmatch(r"[\w-]{1,64}", function["name"], re.ASCII), "Invalid function name")
        is_plain = schema.get("type") == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
        expect(is_plain, "Schema must have type 'object', and no oneOf, anyOf or allOf at the top level.")
    unanswered = set()
    for message in chat["messages"]:
        if message["role"] == "tool":
            expect(message["tool_call_id"] in unanswered, "A tool result must follow the message with its call.")
            unanswered.remove(message["tool_call_id"])
            continue
        expect(not unanswered, "A message with tool calls must be followed by a result for each.")
        for call in message.get("tool_calls") or []:
            expect(isinstance(json.loads(call["function"]["arguments"]), dict), "Arguments must be a JSON object.")
            unanswered.add(call["id"])
    expect(not unanswered, "A message with tool calls must be followed by a result for each.")
    expect(chat["messages"][-1]["role"] != "assistant", "The conversation must end with a user message.")
