from itertools import pairwise

from tests.support.providers.base import Bill, Mock, Refused, expect, tokens_in

SIGNED = {"google": {"thought_signature": "signed"}}


class PlainChat(Mock):
    numbers_its_calls = True

    def as_chat(self, body):
        def plain(content):
            return (
                "\n\n".join(one["text"] for one in content if "text" in one) if isinstance(content, list) else content
            )

        return {**body, "messages": [{**one, "content": plain(one.get("content"))} for one in body["messages"]]}

    def deltas(self, text, calls):
        if text:
            yield {"content": text}
        for index, (id, name, arguments) in enumerate(calls):
            function = {"name": name, "arguments": arguments}
            yield {
                "tool_calls": [
                    {"index": index * self.numbers_its_calls, "id": id, "type": "function", "function": function}
                ]
            }

    def usage(self, bill):
        counts = {"prompt_tokens": bill.read, "completion_tokens": bill.written}
        return {
            **counts,
            "total_tokens": sum(counts.values()),
            "prompt_tokens_details": {"cached_tokens": bill.cache_read},
        }

    def events(self, body, text, calls, finish_reason, bill):
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
        for delta in self.deltas(text, calls):
            yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        reason = finish_reason or ("tool_calls" if calls else "stop")
        yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": self.usage(bill)}


class Gemini(PlainChat):
    model = "gemini-3.8-flash"
    numbers_its_calls = False

    def error(self, refusal):
        return [{"error": {"code": refusal.status, "message": refusal.message, "status": "INVALID_ARGUMENT"}}]

    def too_long(self, tokens):
        return Refused(
            f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({self.window})."
        )

    def check(self, body, chat):
        for name in body.keys() & {"store", "prompt_cache_key", "prompt_cache_options"}:
            raise Refused(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
        for calls in filter(None, (message.get("tool_calls") for message in body["messages"])):
            expect(calls[0].get("extra_content") == SIGNED, "Function call is missing a thought_signature.")

    def deltas(self, text, calls):
        for delta in super().deltas(text, calls):
            if "tool_calls" in delta and delta["tool_calls"][0]["id"] == calls[0][0]:
                delta["tool_calls"][0]["extra_content"] = SIGNED
            yield delta

    def events(self, body, text, calls, finish_reason, bill):
        """Each chunk has the usage so far."""
        return (
            {**event, "usage": self.usage(bill)} for event in super().events(body, text, calls, finish_reason, bill)
        )


class DeepSeek(PlainChat):
    model = "deepseek-flash"

    def check(self, body, chat):
        is_schema = body.get("response_format", {}).get("type") == "json_schema"
        expect(not is_schema, "This response_format type is unavailable now")
        # The stricter reading of its guide: with tools, the replies of earlier turns need theirs too.
        replies = [message for message in body["messages"] if message["role"] == "assistant" and body.get("tools")]
        expect(all(one.get("reasoning_content") for one in replies), "The reasoning_content must be passed back.")

    def deltas(self, text, calls):
        yield {"reasoning_content": "Let me think."}
        yield from super().deltas(text, calls)

    def usage(self, bill):
        cache = {"prompt_cache_hit_tokens": bill.cache_read, "prompt_cache_miss_tokens": bill.read - bill.cache_read}
        return {**super().usage(bill), **cache}


class Qwen(PlainChat):
    model = "qwen-plus"

    def too_long(self, tokens):
        return Refused(f"Range of input length should be [1, {self.window}]", code="invalid_parameter_error")

    def check(self, body, chat):
        if body.get("response_format", {}).get("type") == "json_object":
            expect("json" in str(body["messages"]).lower(), "'messages' must contain the word 'json' in some form.")
        expect(body.get("tool_choice") != "required", "tool_choice does not support being set to required.")


class OpenRouter(PlainChat):
    """An account with credit for a reply of 40,000 tokens."""

    model = "openai/gpt-6.2-sol"

    def check(self, body, chat):
        asked = body.get("max_tokens") or body.get("max_completion_tokens") or 128_000
        message = f"This request requires more credits, or fewer max_tokens. You requested up to {asked} tokens."
        expect(asked <= 40_000, message, 402, code=402)

    def usage(self, bill):
        return {**super().usage(bill), "cost": 0.001}

    def events(self, body, text, calls, finish_reason, bill):
        return ({**event, "provider": "OpenAI"} for event in super().events(body, text, calls, finish_reason, bill))


class Ollama(PlainChat):
    """It drops the oldest messages that pass its window, and reports no error and no cache."""

    model = "qwen3"
    numbers_its_calls = False

    def bill(self, body, chat):
        system, *others = chat["messages"]
        while len(others) > 1 and tokens_in([chat.get("tools", []), system, others]) > self.window:
            others.pop(0)
        return Bill(min(tokens_in([chat.get("tools", []), system, others]), self.window))


class LlamaCpp(PlainChat):
    """With a chat template as strict as Gemma's or Qwen's."""

    def too_long(self, tokens):
        message = f"request ({tokens} tokens) exceeds the available context size ({self.window} tokens)"
        return Refused(message, type="exceed_context_size_error", n_ctx=self.window)

    def check(self, body, chat):
        roles = [message["role"] for message in body["messages"]]
        expect("system" not in roles[1:], "System message must be at the beginning.", 500)
        expect(all(one != other or one == "tool" for one, other in pairwise(roles)), "Roles must alternate.", 500)
