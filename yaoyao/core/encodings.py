"""Detects the encoding of a user's bytes and decodes them."""

import re
from collections.abc import Sequence

UTF_8 = "utf-8"
NAMES = {
    UTF_8: "UTF-8",
    "utf-16": "UTF-16",
    "gb18030": "GBK",
    "big5hkscs": "Big5",
    "cp932": "Shift-JIS",
    "cp949": "EUC-KR",
    "cp1251": "Windows-1251",
    "cp1252": "Windows-1252",
}
"""The encodings that detection considers. With more candidates, short texts would be detected as rare encodings."""
CHOICES = {**NAMES, **{f"cp{number}": f"Windows-{number}" for number in (1250, 1253, 1254, 1255, 1256, 1257)}}
"""The encodings that a user can choose from."""

_SAMPLE_BYTES = 200_000
_NOT_ASCII = re.compile(rb"[\0\x80-\xff]")


def decode(data: bytes, encoding: str = "") -> str:
    return data.decode(encoding or encoding_of(data), errors="replace")


def encoding_of(data: bytes, candidates: Sequence[str] = (*NAMES, "utf-16-le", "utf-16-be")) -> str:
    first = _NOT_ASCII.search(data)
    sample = data[first.start() // 2 * 2 :][:_SAMPLE_BYTES] if first else b""
    if UTF_8 in candidates and _is_mostly_utf8(sample):
        return UTF_8
    import chardet

    return chardet.detect(sample, include_encodings=candidates, compat_names=False)["encoding"] or UTF_8


def _is_mostly_utf8(sample: bytes) -> bool:
    """Tolerates a few damaged bytes.

    The detector rejects UTF-8 for a single bad byte, which would garble all the other letters.
    """
    text = sample.decode(errors="replace")
    damaged = text.count("\ufffd") - sample.count("\ufffd".encode())
    return "\0" not in text and len(text) - len(text.encode("ascii", "ignore")) >= 5 * damaged
