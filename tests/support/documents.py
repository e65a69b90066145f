"""Files as other programs save them."""

from io import BytesIO

import docx
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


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
        content.set_data(f"BT /F1 12 Tf 20 360 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    return saved(writer.write)
