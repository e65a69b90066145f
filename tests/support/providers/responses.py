import uuid

from tests.support.providers.base import Mock, expect

ENCRYPTED = "encrypted"


class OpenAI(Mock):
    """A reasoning model, which takes tools only through the Responses API."""

    path, model = "/v1/responses", "gpt-6.2-sol"

    def as_chat(self, body):
        messages = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
        for item in body["input"]:
            match item.get("type", "message"):
                case "message":
                    role = item["role"].replace("developer", "system")
                    messages.append({"role": role, "content": text_of(item["content"])})
                case "function_call":
                    if messages[-1]["role"] != "assistant":
                        messages.append({"role": "assistant", "content": ""})
                    messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": item})
                case "function_call_output":
                    messages.append(
                        {"role": "tool", "tool_call_id": item["call_id"], "content": text_of(item["output"])}
                    )
        tools = [{"function": tool} for tool in body.get("tools") or []]
        return {
            "messages": messages,
            "tools": tools,
            "response_format": {"json_schema": body.get("text", {}).get("format", {})},
        }

    def check(self, body, chat):
        for name in ("max_tokens", "temperature"):
            expect(name not in body, f"Unsupported parameter: '{name}' is not supported with this model.")
        for item in body["input"]:
            is_lost = (
                item.get("type") == "reasoning" and not body.get("store", True) and not item.get("encrypted_content")
            )
            expect(not is_lost, "Item not found. Items are not persisted when `store` is set to false.", 404)

    def events(self, body, text, calls, finish_reason, bill):
        thought = {"type": "reasoning", "id": f"rs_{uuid.uuid4().hex}", "summary": []}
        if "reasoning.encrypted_content" in (body.get("include") or []):
            thought["encrypted_content"] = ENCRYPTED
        items = [thought]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            items.append({"type": "message", "id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "content": content})
        for id, name, arguments in calls:
            items.append(
                {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
            )
        response = {"id": "r", "object": "response", "created_at": 1, "model": body["model"], "output": []}
        yield {"type": "response.created", "response": {**response, "status": "in_progress"}}
        for index, item in enumerate(items):
            yield {"type": "response.output_item.added", "output_index": index, "item": item}
            if item["type"] == "message":
                where = {"item_id": item["id"], "output_index": index, "content_index": 0}
                yield {"type": "response.output_text.delta", **where, "delta": text}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        usage = {
            "input_tokens": bill.read,
            "input_tokens_details": {"cached_tokens": bill.cache_read},
            "output_tokens": bill.written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": bill.read + bill.written,
        }
        status = "incomplete" if finish_reason else "completed"
        details = finish_reason and {"reason": finish_reason.replace("length", "max_output_tokens")}
        ended = {**response, "status": status, "output": items, "usage": usage, "incomplete_details": details}
        yield {"type": f"response.{status}", "response": ended}


class Azure(OpenAI):
    path = "/openai/v1/responses"

    def settings(self, provider="azure"):
        return {**super().settings(provider), "base_url": self.url.removesuffix("v1")}

    def check(self, body, chat):
        expect("api-version=20" not in self.requests[-1].path, "API version not supported")
        super().check(body, chat)


def text_of(content):
    return content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)
