"""Text is read in the encoding that it was saved in, and a guess is never silent."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from artifacts.archives import read_zip
from tests.support.documents import content_of
from tests.support.model import call


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("商品,金額\nりんご,100\nみかん,200\n", "cp932", "Shift-JIS"),
        ("城市,金額\n台北,100\n高雄,200\n", "big5", "Big5"),
        ("Город;Сумма\nМосква;100\nКазань;200\n", "cp1251", "Windows-1251"),
        ("도시,금액\n서울,100\n", "cp949", "EUC-KR"),
        ("Größe;Preis\n1;2 €\n", "cp1252", "Windows-1252"),
        ("x,1\n" * 80_000 + "北京,上海,广州\n", "gbk", "GBK"),
    ],
    ids=lambda value: value[:12],
)
def test_a_legacy_encoding_is_read_and_named(text, encoding, name):
    content = content_of("a.csv", text.encode(encoding))
    assert (content.text == text, name in str(content.notes[0])) == (True, True)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("城市\n北京\n上海\n".encode() + b"\xe5\xb9?", "城市\n北京\n上海\n\ufffd?"),
        ("预算已经批准。".encode()[:-1], "预算已经批准\ufffd"),
        ("München Zürich Köln München ".encode() + b"Gen\xe8ve", "München Zürich Köln München Gen\ufffdve"),
    ],
)
def test_one_damaged_byte_does_not_garble_the_rest(data, text):
    content = content_of("a.txt", data)
    assert (content.text, "Damaged characters" in str(content.notes[0])) == (text, True)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["图片.txt", "a.py"], "gbk"),
        (["Übersicht.txt", "Präsentation.txt"], "cp850"),
        (["café.txt", "отчёт.txt"], "utf-8"),
    ],
)
def test_a_zips_unmarked_names_are_read(names, encoding):
    packed = BytesIO()
    stand_ins = {letter * len(name.encode(encoding)): name for letter, name in zip("QZ", names, strict=True)}
    with ZipFile(packed, "w") as archive:
        for stand_in in stand_ins:
            archive.writestr(stand_in, "x")
    data = packed.getvalue()
    for stand_in, name in stand_ins.items():
        data = data.replace(stand_in.encode(), name.encode(encoding))
    assert list(read_zip("a.zip", BytesIO(data)).entries) == names


def test_an_edit_keeps_the_encoding_and_a_reader_can_name_another(office, model):
    office.upload("fruit.csv", "商品,金額\nりんご,100\nみかん,200\n".encode("cp932"))
    polish = office.upload("cities.csv", "miasto,n\nŁódź,1\n".encode("cp1250"))
    office.upload("damaged.txt", "北京上海广州深圳 old".encode() + b"\xff")
    edited, guessed, named, queried, unknown, refused = office.has_lead_call(
        model,
        call("edit_file", path="fruit.csv", old="みかん", new="バナナ"),
        call("read_file", path="cities.csv"),
        call("read_file", path="cities.csv", encoding="cp1250"),
        call("query_table", path="cities.csv", sql="SELECT miasto FROM t", encoding="cp1250"),
        call("read_file", path="cities.csv", encoding="rot13"),
        call("edit_file", path="damaged.txt", old="old", new="new"),
    )
    newest = office.newest("fruit.csv")
    assert (edited["version"], "バナナ" in office.get(f"artifacts/{newest['id']}/text")["text"]) == (2, True)
    assert ("not UTF-8" in guessed["notes"][0], "Łódź" in named["content"], queried["rows"]) == (True, True, [["Łódź"]])
    assert ("no encoding" in unknown["message"], "would destroy" in refused["message"]) == (True, True)
    assert "Łódź" in office.browser().get(f"/files/{polish['id']}?encoding=cp1250").text
