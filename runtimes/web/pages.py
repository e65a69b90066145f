"""The text of what was fetched."""

import re
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from artifacts.formats import Unreadable, opening
from artifacts.formats import text as formats
from yaoyao.core.encodings import encoding_of
from yaoyao.core.text import one_line
from yaoyao.process.isolation import isolated, start_clock

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

MAX_CHARS = 1_000_000
LINKS_IN_A_MENU = 15
LONGEST_FORWARDING_PAGE = 1000
_AS_BROWSERS_READ = {
    **dict.fromkeys(["gb2312", "gbk"], "gb18030"),
    **dict.fromkeys(["shift_jis", "shift-jis", "sjis", "x-sjis", "windows-31j"], "cp932"),
    **dict.fromkeys(["euc-kr", "ks_c_5601-1987"], "cp949"),
    **dict.fromkeys(["iso-8859-1", "latin1", "us-ascii"], "cp1252"),
    "big5": "big5hkscs",
}
_HTML = {"text/html", "application/xhtml+xml"}
_ANY_BYTES = {"application/octet-stream", "binary/octet-stream", "application/download", "application/force-download"}
_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_MENUS = "nav, aside, footer, body > header, [role=navigation], [role=banner], [role=contentinfo]"
_REFRESH = re.compile(r"\s*\d\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"\s]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Content:
    text: str
    title: str = ""
    leads_to: str = ""
    """The address to which a browser would go on by itself."""


def read(url: str, media_type: str, charset: str | None, content: bytes) -> Content:
    """Extract the text of fetched content. The content is untrusted, so any parsing happens in a child process."""
    if content.startswith(b"%PDF-") or media_type == "application/pdf":
        return Content(isolated(_from_file, "The page.pdf", content))
    if media_type == _WORD or (media_type in _ANY_BYTES and b"word/document.xml" in content):
        return Content(isolated(_from_file, "The page.docx", content))
    if media_type in _HTML:
        return isolated(_from_html, url, charset, content)
    if media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml")) or media_type in _ANY_BYTES:
        with suppress(LookupError, UnicodeError):
            content = content.decode(_as_browsers_read(charset)).encode() if charset else content
        return Content(formats.read("The page", BytesIO(content)).text[:MAX_CHARS])
    raise Unreadable(f"The address gives {one_line(media_type, 80)}, which holds no text to read.")


def _as_browsers_read(charset: str) -> str:
    return _AS_BROWSERS_READ.get(charset.lower(), charset)


def _from_html(url: str, charset: str | None, content: bytes) -> Content:
    from bs4 import BeautifulSoup
    from bs4.dammit import EncodingDetector
    from markdownify import MarkdownConverter

    start_clock()
    with opening("The page", "HTML"):
        label = charset or EncodingDetector.find_declared_encoding(content, is_html=True) or encoding_of(content)
        try:
            markup = content.decode(_as_browsers_read(label), errors="replace")
        except LookupError:
            markup = content.decode(encoding_of(content), errors="replace")
        page = BeautifulSoup(markup.removeprefix("\ufeff"), "lxml")
        title = page.title.get_text() if page.title else ""
        refresh = page.select_one("meta[http-equiv=refresh i][content]")
        target = refresh and _REFRESH.match(str(refresh["content"]))
        for unseen in page(["title", "script", "style", "noscript", "template", "svg", "img"]):
            unseen.extract()
        for link in page("a", href=True):
            # One malformed link must not make the whole page unreadable.
            with suppress(ValueError):
                link["href"] = urljoin(url, str(link["href"]))
        _move_menus_to_the_end(page)
        text = MarkdownConverter(heading_style="atx", sup_symbol="<sup>", sub_symbol="<sub>").convert_soup(page)
        text = re.sub(r"\n\s*\n", "\n\n", text).strip()[:MAX_CHARS]
        return Content(text, title, urljoin(url, target[1]) if target and len(text) < LONGEST_FORWARDING_PAGE else "")


def _move_menus_to_the_end(page: "BeautifulSoup") -> None:
    """Move menus to the end, so that a model reads the page's own text first.

    Nothing is dropped, and links still count.
    """
    main = page.select_one("main, [role=main]") or page.find("article")
    marked = [one for one in page.select(_MENUS) if one.name == "nav" or not one.find_parent(["main", "article"])]
    # A list of links inside the main text is not a menu: on an index page, it is the content.
    inside = set(map(id, main.find_all())) if main else set()
    unmarked = [one for one in page.select("div, ul, table, header") if id(one) not in inside and _is_mostly_links(one)]
    chosen = {id(one) for one in [*marked, *unmarked] if not one.find("main")}
    outermost = [one for one in page.find_all() if id(one) in chosen and not chosen & set(map(id, one.parents))]
    for menu in outermost:
        page.append(menu.extract())


def _is_mostly_links(block: "Tag") -> bool:
    links = block("a")
    in_links = sum(len(link.get_text(strip=True)) for link in links) if len(links) >= LINKS_IN_A_MENU else 0
    # A wrapper around a long menu and a short text has a paragraph of its own.
    return in_links > 0 and in_links > 0.9 * len(block.get_text(strip=True)) and not block.find(["p", "h1", "main"])


def _from_file(name: str, content: bytes) -> str:
    start_clock(times=6)
    found = formats.read(name, BytesIO(content))
    if found.scanned_pages and not found.text.strip():
        raise Unreadable("The page is a scan, with no text in it.")
    return "\n".join([*(f"[{note}]" for note in found.notes), found.text])[:MAX_CHARS]
