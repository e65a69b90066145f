"""Distinguishes a script that only built a document from code that someone asked for."""

import re
from collections.abc import Iterable, Sequence

from artifacts.documents import Document

_SCRIPTS = {".js", ".mjs", ".py", ".r", ".sh"}
_BUILT = {".csv", ".docx", ".pdf", ".png", ".pptx", ".svg", ".xlsx"}
_ASKS_FOR_CODE = re.compile(
    r"script|\bcode\b|program|python|reproduc|re-?run|\.(?:py|sh|m?js|r)\b|脚本|代码|程序|复现", re.IGNORECASE
)


def build_scripts(documents: Sequence[Document], asked: Iterable[str]) -> set[str]:
    """Returns the paths of the scripts among `documents` that write a type of file which is delivered with them."""
    built = _BUILT.intersection(document.artifact.suffix for document in documents)
    if not built or any(map(_ASKS_FOR_CODE.search, asked)):
        return set()
    scripts = (one for one in documents if one.artifact.suffix in _SCRIPTS)
    return {one.path for one in scripts if any(suffix in (one.text or "") for suffix in built)}
