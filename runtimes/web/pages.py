"""The text of what was fetched."""

import re
from contextlib import suppress
from io import BytesIO
from urllib.parse import urljoin

from artifacts.formats import Unreadable, opening
from artifacts.formats import text as formats
from yaoyao.core.isolation import isolated, start_clock
from yaoyao.core.text import encoding_of, one_line

MAX_CHARS = 1_000_000

_AS_BROWSERS_READ = {"gb2312": "gb18030", "gbk": "gb18030"}
_DOCUMENTS = {
    "application/pdf": "The page.pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "The page.docx",
}


def read(url: str, media_type: str, charset: str | None, content: bytes) -> tuple[str, str]:
    """Its title and its text. What must be parsed is a stranger's, so that happens in a child process."""
    if media_type in {"text/html", "application/xhtml+xml"}:
        return isolated(_from_html, url, charset, content)
    if media_type in _DOCUMENTS:
        return "", isolated(_from_file, _DOCUMENTS[media_type], content)
    if media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml")):
        return "", "".join(formats.read("The page", BytesIO(content)))[:MAX_CHARS]
    raise Unreadable(f"The address gives {one_line(media_type, 80)}, which holds no text to read.")


def _from_html(url: str, charset: str | None, content: bytes) -> tuple[str, str]:
    from bs4 import BeautifulSoup
    from bs4.dammit import EncodingDetector
    from markdownify import MarkdownConverter

    start_clock()
    with opening("The page", "HTML"):
        label = charset or EncodingDetector.find_declared_encoding(content, is_html=True) or encoding_of(content)
        page = BeautifulSoup(content, "html.parser", from_encoding=_AS_BROWSERS_READ.get(label.lower(), label))
        title = page.title.get_text() if page.title else ""
        for unseen in page(["title", "script", "style", "noscript", "template", "svg", "img"]):
            unseen.extract()
        for link in page("a", href=True):
            # Another site's mistake in one link must not cost the page.
            with suppress(ValueError):
                link["href"] = urljoin(url, str(link["href"]))
        text = MarkdownConverter(heading_style="atx", sup_symbol="<sup>", sub_symbol="<sub>").convert_soup(page)
    return title, re.sub(r"\n\s*\n", "\n\n", text).strip()[:MAX_CHARS]


def _from_file(name: str, content: bytes) -> str:
    start_clock(times=6)
    text = ""
    for piece in formats.read(name, BytesIO(content)):
        if len(text := text + piece) > MAX_CHARS:
            break
    return text
