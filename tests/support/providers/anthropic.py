import json

from tests.support.providers.base import SHORTEST_CACHED_TOKENS, Bill, Mock, Refused, expect

MAX_BREAKPOINTS = 4
BLOCKS_LOOKED_BACK = 20
SIGNATURE = "signed"


class Anthropic(Mock):
    """Its cache is written only at a breakpoint, and is read from at most 20 blocks before one."""

    path, model = "/v1/messages", "claude-sonnet-5-5"

    def settings(self, provider="anthropic"):
        return {**super().settings(provider), "base_url": self.url.removesuffix("/v1")}

    def error(self, refusal):
        return {"type": "error", **super().error(refusal)}

    def too_long(self, tokens):
        return Refused(f"prompt is too long: {tokens} tokens > {self.window} maximum")

    def as_chat(self, body):
        messages = [{"role": "system", "content": text_of(body.get("system", ""))}]
        for message in body["messages"]:
            blocks = blocks_of(message["content"])
            calls = [
                {"id": one["id"], "function": {"name": one["name"], "arguments": json.dumps(one["input"])}}
                for one in blocks
                if one["type"] == "tool_use"
            ]
            for one in (one for one in blocks if one["type"] == "tool_result"):
                messages.append(
                    {"role": "tool", "tool_call_id": one["tool_use_id"], "content": text_of(one["content"])}
                )
            if calls or text_of(blocks):
                messages.append({"role": message["role"], "content": text_of(blocks), "tool_calls": calls})
        tools = [
            {"function": {"name": one["name"], "parameters": one["input_schema"]}} for one in body.get("tools", [])
        ]
        schema = body.get("output_config", {}).get("format", {})
        return {"messages": messages, "tools": tools, "response_format": {"json_schema": schema}}

    def check(self, body, chat):
        expect("max_tokens" in body, "max_tokens: Field required")
        expect(body["messages"][0]["role"] == "user", "messages: the first message must use the user role")
        expect(
            len(self._breakpoints(body)) <= MAX_BREAKPOINTS, "A maximum of 4 blocks with cache_control may be given."
        )
        for block in self._blocks(body):
            expect(block.get("type") != "text" or block["text"].strip(), "text content blocks must be non-empty")
            expect(block.get("type") != "thinking" or block["signature"] == SIGNATURE, "Invalid signature")
        for message in body["messages"]:
            kinds = [block["type"] for block in blocks_of(message["content"])]
            expect("tool_use" not in kinds or kinds[0] == "thinking", "Expected a thinking block, but found another")

    def bill(self, body, chat):
        plain = [{key: value for key, value in one.items() if key != "cache_control"} for one in self._blocks(body)]
        prefixes, ends = self.prefixes(plain)
        marked = [place for place in self._breakpoints(body) if ends[place] >= SHORTEST_CACHED_TOKENS]
        tried = {place for last in marked for place in range(max(0, last - BLOCKS_LOOKED_BACK + 1), last + 1)}
        served = max((ends[place] for place in tried if prefixes[place] in self.cached), default=0)
        self.cached.update(prefixes[place] for place in marked)
        return Bill(ends[-1], served, max((ends[place] for place in marked), default=0) - served)

    def _blocks(self, body):
        contents = [body.get("system", []), *(message["content"] for message in body["messages"])]
        return [*body.get("tools", []), *(block for content in contents for block in blocks_of(content))]

    def _breakpoints(self, body):
        blocks = self._blocks(body)
        automatic = [len(blocks) - 1] if body.get("cache_control") else []
        return {*(place for place, block in enumerate(blocks) if block.get("cache_control")), *automatic}

    def events(self, body, text, calls, finish_reason, bill):
        usage = {
            "input_tokens": bill.read - bill.cache_read - bill.cache_written,
            "cache_read_input_tokens": bill.cache_read,
            "cache_creation_input_tokens": bill.cache_written,
            "output_tokens": 1,
        }
        message = {"id": "m", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        yield {"type": "message_start", "message": {**message, "usage": usage}}
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, "signature", "signature", SIGNATURE)]
        blocks += [({"type": "text", "text": ""}, "text", "text", text)] if text else []
        for id, name, arguments in calls:
            blocks.append(
                ({"type": "tool_use", "id": id, "name": name, "input": {}}, "input_json", "partial_json", arguments)
            )
        for index, (start, kind, field, content) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", field: content}}
            yield {"type": "content_block_stop", "index": index}
        reason = {"length": "max_tokens", "content_filter": "refusal"}.get(finish_reason)
        delta = {"stop_reason": reason or ("tool_use" if calls else "end_turn")}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": bill.written}}
        yield {"type": "message_stop"}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content):
    return "\n\n".join(block["text"] for block in blocks_of(content) if block["type"] == "text")
