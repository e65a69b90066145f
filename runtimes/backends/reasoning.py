"""Telling a model's words from the markup that some endpoints leave in them."""

import json
import re
from collections.abc import Collection

_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_THINKING = re.compile(rf"{_CODE}|<think>(?P<thought>.*?)(?:</think>|\Z)", re.DOTALL)
_TAG = re.compile(rf"{_CODE}|(?P<tag></?think>)", re.DOTALL)
_JSON_CALL = re.compile(
    r'(?:\A```(?:json)?\s*|^[ \t]*)\[?\s*(?=\{\s*"name"\s*:\s*"(?P<name>[\w.-]+)"\s*,\s*"(?:arguments|parameters)")',
    re.MULTILINE,
)
_MAY_BEGIN_A_CALL = re.compile(
    r'(?:\A`{1,3}\w*\s*\Z)|(?:\A```(?:json)?\s*|^[ \t]*)\[?\s*\{\s*(?:"name"|"\w*\Z|\Z)', re.MULTILINE
)
_LEAKED_CALL = re.compile(rf"{_CODE}|(?P<call><tool_call>\s*[{{<]|<function=|\[TOOL_CALLS\]|<｜tool▁call)", re.DOTALL)


def split_reasoning(text: str) -> tuple[str, str]:
    """The words meant for the reader, and what stood in <think> tags outside code."""
    thoughts = []

    def fold_away(match: re.Match[str]) -> str:
        if match["thought"] is None:
            return match[0]
        thoughts.append(match["thought"].strip())
        return ""

    # Some chat templates put the opening tag into the prompt, so the reply has only the closing one.
    first_tag = next((found["tag"] for found in _TAG.finditer(text) if found["tag"]), None)
    text = f"<think>{text}" if first_tag == "</think>" else text
    return _THINKING.sub(fold_away, text).strip(), "\n\n".join(filter(None, thoughts))


def visible_so_far(text: str) -> str:
    """As `split_reasoning`, but holding back what may be the start of a tag, or of a call that is spelt out."""
    start = text.rfind("<", -len("</think>"))
    if start >= 0 and any(tag.startswith(text[start:]) and tag != text[start:] for tag in ("<think>", "</think>")):
        text = text[:start]
    words = split_reasoning(text)[0]
    if opening := _MAY_BEGIN_A_CALL.search(words):
        return words[: opening.start()].strip()
    return words


def split_spelt_out_calls(text: str, tools: Collection[str]) -> tuple[str, list[tuple[str, str]]]:
    """The words before any calls that the text spells out as bare JSON, and the name and arguments of each call.

    A call in a code block among other words is an explanation, and stays text.
    """
    first = _JSON_CALL.search(text)
    is_a_tool = first and {first["name"], f"workspace_{first['name']}"} & {*tools}
    if not (first and is_a_tool) or "```" in text[: first.start()] or holds_tool_call(text):
        return text, []
    calls, rest = list[tuple[str, str]](), text[first.end() :]
    while rest.startswith("{"):
        try:
            call, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            # The model is told that its arguments are no JSON.
            return text[: first.start()].strip(), [*calls, (first["name"], rest)]
        arguments = call.get("arguments", call.get("parameters", {}))
        calls.append((str(call.get("name")), arguments if isinstance(arguments, str) else json.dumps(arguments)))
        rest = rest[end:].lstrip(" \n,]`}")
    return text[: first.start()].strip(), calls


def holds_tool_call(text: str) -> bool:
    return any(match["call"] for match in _LEAKED_CALL.finditer(text))
