"""The web addresses that a text cites."""

import re
from collections.abc import Container
from urllib.parse import unquote

_URL = re.compile(
    r"(?:https?://|(?<![a-z0-9.@/])www\.)"
    # A second URL may follow with no space. After = or /, it is part of the first, as in a web archive's URLs.
    r"(?:(?!(?<![=/])https?://|(?<![a-z0-9./=@-])www\.)[^\s<>\"`|*()\[\]\u3000-\u303f\uff00-\uffef“”‘’]"
    r"|\([^\s()]{0,200}\))+",
    re.IGNORECASE,
)


def cited(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip(".,;:!?'_~\\") for url in _URL.findall(text)))


def canonical(url: str) -> str:
    """Normalises a URL for comparison, by dropping its scheme, fragment, default port, escapes and trailing slash."""
    bare = re.sub(r"^https?://|#.*", "", url.strip(), flags=re.IGNORECASE)
    host, path, query = re.fullmatch(r"([^/?]*)([^?]*)(.*)", bare, re.DOTALL).groups()  # type: ignore[union-attr]
    return re.sub(r":(80|443)$", "", host.lower()) + unquote(path).rstrip("/") + unquote(query)


def among(url: str, fetched: Container[str]) -> str | None:
    """Returns the canonical URL of the fetched page that `url` refers to, if any."""
    # Chinese prose follows a URL with no space, and so do the next cells in a CSV.
    run_on = re.match(r"([!-~]*?[A-Za-z0-9])(?:[^!-~]|/?[,;])", url)
    # Chinese text after a slash is the page's name, unless it starts with a character that no name starts with.
    after_slash = re.match(r"([!-~]+/)[的和与及或等中上里]", url)
    meanings = map(canonical, [url, *(found[1] for found in (run_on, after_slash) if found)])
    return next((one for one in meanings if one in fetched), None)
