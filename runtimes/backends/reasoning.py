"""Telling a model's words from the markup that some endpoints leave in them."""

import json
import re
from collections.abc import Collection

_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_THINKING = re.compile(rf"{_CODE}|<think>(?P<thought>.*?)(?:</think>|\Z)", re.DOTALL)
_TAG = re.compile(rf"{_CODE}|(?P<tag></?think>)", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?\s*(?P<inside>(?:(?!```).)*?)\s*(?:```)?", re.DOTALL)
_KEYS = "name|type|arguments|parameters"
_OPENING = re.compile(rf'{_CODE}|^(?P<call>(?:\[\s*)?)(?=\{{\s*"(?:{_KEYS})")', re.DOTALL | re.MULTILINE)
_MAY_BE_AN_OPENING = re.compile(
    rf'(?P<call>\A`{{1,3}}\w*\s*\Z|(?:\A```(?:json)?\s*|^)(?:\[\s*)?\{{\s*(?:"(?:{_KEYS})"|"\w*\Z|\Z))|{_CODE}',
    re.DOTALL | re.MULTILINE,
)
_NAME = re.compile(r'\{\s*"name"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters)"')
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
    """The visible text of a partial reply.

    What may be the start of a tag, or of a call written as text, is held back.
    """
    start = text.rfind("<", -len("</think>"))
    if start >= 0 and any(tag.startswith(text[start:]) and tag != text[start:] for tag in ("<think>", "</think>")):
        text = text[:start]
    words = split_reasoning(text)[0]
    if opening := _first_call(_MAY_BE_AN_OPENING, words):
        return words[: opening.start()].strip()
    return words


def split_spelt_out_calls(text: str, tools: Collection[str]) -> tuple[str, list[tuple[str, str]]]:
    """The words before the calls that end the text as bare JSON, and the name and arguments of each call.

    JSON that is indented, has words after it, or stands in a code block among words is being quoted, and stays text.
    """
    bare = fenced["inside"] if (fenced := _FENCED.fullmatch(text)) else text
    opening = _first_call(_OPENING, bare)
    if opening is None or holds_tool_call(text):
        return text, []
    calls = _calls_in(bare[opening.end() :])
    is_ours = calls and {calls[0][0], f"workspace_{calls[0][0]}"} & {*tools}
    return (bare[: opening.start()].strip(), calls) if is_ours else (text, [])


def _first_call(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return next((found for found in pattern.finditer(text) if found["call"] is not None), None)


def _calls_in(text: str) -> list[tuple[str, str]]:
    """The calls in the text, as names and arguments. Empty if the text holds anything other than calls."""
    calls = list[tuple[str, str]]()
    while text.startswith("{"):
        try:
            call, end = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            # The model is told that its arguments are no JSON.
            return [*calls, (name[1], text)] if (name := _NAME.match(text)) else []
        if (arguments := call.get("arguments", call.get("parameters"))) is None:
            return []
        calls.append((str(call.get("name")), arguments if isinstance(arguments, str) else json.dumps(arguments)))
        text = text[end:].lstrip(" \n,]}")
    return [] if text else calls


def holds_tool_call(text: str) -> bool:
    return any(match["call"] for match in _LEAKED_CALL.finditer(text))
