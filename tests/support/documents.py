"""Files as other programs save them."""

import re
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
from django.core.files.base import ContentFile
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from artifacts import parsing
from artifacts.documents import Document
from artifacts.formats import text as formats
from artifacts.models import Artifact
from artifacts.parsed import Parsed
from artifacts.storage import store
from artifacts.tables import queries


def saved(save):
    buffer = BytesIO()
    save(buffer)
    return buffer.getvalue()


def word(*paragraphs, table=()):
    """A paragraph is its text, or its text and style."""
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(*([paragraph] if isinstance(paragraph, str) else paragraph))
    if table:
        for row, texts in zip(document.add_table(len(table), len(table[0])).rows, table, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    return saved(document.save)


def pdf(*pages, password=None):
    """A page with no text is what a scan looks like to a reader of text."""

    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(400, 400)
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 12 Tf 20 360 Td ({text}) Tj ET".encode() if text else b"20 20 300 300 re f")
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    return saved(writer.write)


def slides(title):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    return saved(deck.save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def picture(size=(40, 30)):
    return saved(lambda buffer: Image.new("RGB", size, "teal").save(buffer, "png"))


def zipped(files):
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def document(path, content):
    blob = store(ContentFile(content if isinstance(content, bytes) else content.encode()))
    return Document(Artifact(path=path, sha256=blob.sha256, size_bytes=blob.size_bytes))


def rewritten(package, part, old, new):
    """An Office file with some text replaced in one of its parts."""
    with ZipFile(BytesIO(package)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert re.search(old.encode(), parts[part])
    return zipped({**parts, part: re.sub(old.encode(), new.encode(), parts[part])})


def content_of(path, data):
    """Read in this process, which is quicker than in a child."""
    return formats.read(path, BytesIO(data if isinstance(data, bytes) else data.encode()))


@contextmanager
def table_sources(files):
    with TemporaryDirectory() as folder:
        sources = []
        for path, data in files.items():
            Path(folder, path).write_bytes(data if isinstance(data, bytes) else data.encode())
            parsing.parse(path, f"{folder}/{path}", location := f"{folder}/{path}.parsed", "")
            outline = Parsed(path, location).outline()
            sources.append(queries.Source(path, location, outline.tables, outline.notes))
        yield sources


def ask(content, sql, path="a.csv", **joined):
    """In the test's own process, which the query's alarm would end."""
    with table_sources({path: content, **joined}) as sources, patch.object(queries, "start_clock"):
        return queries.run(sources, sql, 10)
