"""Telling a model's words from the markup that some endpoints leave in them."""

import re

_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_THINKING = re.compile(rf"{_CODE}|<think>(?P<thought>.*?)(?:</think>|\Z)", re.DOTALL)
_LEAKED_CALL = re.compile(rf"{_CODE}|(?P<call><tool_call>\s*[{{<]|<function=|\[TOOL_CALLS\]|<｜tool▁call)", re.DOTALL)


def split_reasoning(text: str) -> tuple[str, str]:
    """The words meant for the reader, and what stood in <think> tags outside code."""
    thoughts = []

    def fold_away(match: re.Match[str]) -> str:
        if match["thought"] is None:
            return match[0]
        thoughts.append(match["thought"].strip())
        return ""

    return _THINKING.sub(fold_away, text).strip(), "\n\n".join(filter(None, thoughts))


def visible_so_far(text: str) -> str:
    """As `split_reasoning`, but holding back an ending that may be the start of a tag."""
    start = text.rfind("<", -len("<think>"))
    if start >= 0 and "<think>".startswith(text[start:]):
        text = text[:start]
    return split_reasoning(text)[0]


def holds_tool_call(text: str) -> bool:
    return any(match["call"] for match in _LEAKED_CALL.finditer(text))
