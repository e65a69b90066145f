"""What a PDF's pages show: their text, filled forms, comments and links."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from typing import IO, Any

import pypdfium2
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pypdfium2 import raw

from artifacts.formats import Locked, opening
from artifacts.formats.content import Content, listed, note, raised
from artifacts.formats.images import LONGEST_SIDE
from artifacts.formats.pdf.layout import WIDEST_SPACE, Piece, text_of
from yaoyao.core.errors import Invalid

FEWEST_CHARS_BESIDE_A_SCAN = 80
"""A scanned page may have a stamp or a page number as real text."""
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_NOT_A_LETTER = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SOFT_HYPHENS = {2, 0xFFFE}


def read(path: str, file: IO[bytes]) -> Content:
    content, texts, illustrated = Content(), list[str](), list[int]()
    with _document(path, file) as document:
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as page:
                text, share = _text(page), _share_of_pictures(page)
                is_garbled = len(_NOT_A_LETTER.findall(text)) * 3 > len(text)
                is_scanned = len(text) < FEWEST_CHARS_BESIDE_A_SCAN and share > 0.5
                if is_garbled or is_scanned or (not text and raw.FPDFPage_CountObjects(page)):
                    content.scanned_pages.append(number)
                elif share > 0.05:
                    illustrated.append(number)
                texts.append("" if is_garbled else text)
    content.set_pages(texts)
    if content.scanned_pages:
        message = gettext_noop("These pages are pictures, with no text that can be read: {pages}.")
        content.notes.append(note(message, pages=listed(content.scanned_pages)))
    if illustrated:
        message = gettext_noop("These pages also have pictures, which are not in the text: {pages}.")
        content.notes.append(note(message, pages=listed(illustrated)))
    return content


def picture_of(path: str, file: IO[bytes], number: int) -> bytes:
    """Renders a page as a PNG."""
    with _document(path, file) as document:
        if not 1 <= number <= len(document):
            raise Invalid(_("{path} has the pages 1 to {last}.").format(path=path, last=len(document)))
        page, saved = document[number - 1], BytesIO()
        page.render(scale=LONGEST_SIDE / max(page.get_size())).to_pil().save(saved, "png")
        return saved.getvalue()


@contextmanager
def _document(path: str, file: IO[bytes]) -> Iterator[Any]:
    with opening(path, "PDF"):
        try:
            document = pypdfium2.PdfDocument(file.read())
        except pypdfium2.PdfiumError as error:
            if error.err_code in {raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY}:
                raise Locked(path=path) from None
            raise
        with closing(document):
            document.init_forms()
            yield document


def _text(page: Any) -> str:
    fields, remarks = list[Piece](), list[str]()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            if not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                _read_annotation(page, annotation, fields, remarks)
            raw.FPDFPage_CloseAnnot(annotation)
    with closing(page.get_textpage()) as characters:
        count, as_stored = characters.count_chars(), characters.get_text_range()
        angles = [raw.FPDFText_GetCharAngle(characters, at) for at in range(0, count, count // 20 + 1)]
        if _RIGHT_TO_LEFT.search(as_stored) or sum(0.1 < angle < 6.2 for angle in angles) * 2 > len(angles):
            # The layout code handles only horizontal, left-to-right lines.
            text = "\n".join([*as_stored.splitlines(), *(field.text for field in fields)])
        else:
            text = text_of([*_pieces(characters.raw, count), *fields])
    # Characters beyond U+FFFF arrive as surrogate pairs.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
    return "\n".join([text, *(one for one in dict.fromkeys(remarks) if one not in text)]).strip()


def _pieces(characters: Any, count: int) -> Iterator[Piece]:
    box, piece, space, script = raw.FS_RECTF(), None, "", ""
    for index in range(count):
        code = raw.FPDFText_GetUnicode(characters, index)
        letter = "-" if code in _SOFT_HYPHENS else chr(min(code, 0x10FFFF))
        if letter.isspace():
            space = " " if letter not in "\r\n" else space
            continue
        raw.FPDFText_GetLooseCharBox(characters, index, box)
        new = Piece(letter, box.left, box.right, box.bottom, box.top)
        if piece and piece.shares_a_line_with(new) and -1 < (new.left - piece.right) / piece.height < WIDEST_SPACE:
            is_raised = new.height < 0.85 * piece.height and new.bottom > piece.bottom + 0.25 * piece.height
            if is_raised:
                script += letter
            else:
                piece.text += (script and raised(script)) + space + letter
                script = ""
            piece.right = max(piece.right, new.right)
        else:
            if piece:
                piece.text += raised(script)
                yield piece
            piece, script = new, ""
        space = ""
    if piece:
        piece.text += raised(script)
        yield piece


def _read_annotation(page: Any, annotation: Any, fields: list[Piece], remarks: list[str]) -> None:
    kind, text = raw.FPDFAnnot_GetSubtype(annotation), ""
    if kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
        match raw.FPDFAnnot_GetFormFieldType(page.formenv, annotation):
            case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
                text = "☑" if raw.FPDFAnnot_IsChecked(page.formenv, annotation) else "☐"
            case _:
                text = _string(raw.FPDFAnnot_GetFormFieldValue, page.formenv, annotation)
    elif kind == raw.FPDF_ANNOT_LINK:
        action, address = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation)), ctypes.create_string_buffer(4000)
        if raw.FPDFAction_GetURIPath(page.pdf, action, address, len(address)) and address.value:
            remarks.append(address.value.decode(errors="replace").removeprefix("mailto:"))
    elif said := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
        if kind == raw.FPDF_ANNOT_FREETEXT:
            text = said
        else:
            remarks.append(f"[Comment: {said}]")
    if text and raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF()):
        fields.append(Piece(text, box.left, box.right, max(box.bottom, box.top - 20), box.top))


def _string(get: Callable[..., int], *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := get(*arguments, None, 0))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _share_of_pictures(page: Any) -> float:
    bounds = [one.get_bounds() for one in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    width, height = page.get_size()
    return float(sum((right - left) * (top - bottom) for left, bottom, right, top in bounds) / (width * height or 1))
