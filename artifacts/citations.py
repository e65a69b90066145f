"""The web addresses that a text cites."""

import re
from collections.abc import Container
from urllib.parse import unquote

_URL = re.compile(
    r"(?:https?://|(?<![\w.@/])www\.)(?:[^\s<>\"`|*()\[\]\u3000-\u303f\uff00-\uffef“”‘’]|\([^\s()]{0,200}\))+",
    re.IGNORECASE,
)


def cited(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip(".,;:!?'_~\\") for url in _URL.findall(text)))


def canonical(url: str) -> str:
    """The same for spellings of one page: with no scheme, fragment, default port, escapes or last slash."""
    bare = re.sub(r"^https?://|#.*", "", url.strip(), flags=re.IGNORECASE)
    host, path, query = re.fullmatch(r"([^/?]*)([^?]*)(.*)", bare, re.DOTALL).groups()  # type: ignore[union-attr]
    return re.sub(r":(80|443)$", "", host.lower()) + unquote(path).rstrip("/") + unquote(query)


def was_fetched(url: str, fetched: Container[str]) -> bool:
    # Prose runs straight on from an address in Chinese, and so do the next cells in a CSV.
    run_on = re.match(r"([!-~]*?[A-Za-z0-9])(?:[^!-~]|/?[,;])", url)
    return canonical(url) in fetched or bool(run_on and canonical(run_on[1]) in fetched)
