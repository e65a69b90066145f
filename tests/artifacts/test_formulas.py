"""Text that an agent puts into a CSV stays text when a spreadsheet opens it."""

import pytest

from artifacts.conversions import without_formulas
from tests.support.model import call, write


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("a,b\n1,=SUM(A1:A2)\n", "a,b\n1,'=SUM(A1:A2)\n"),
        ('a;b\r\n"=1+1";@SUM(A1)\r\n', "a;b\r\n\"'=1+1\";'@SUM(A1)\r\n"),
        ("\ufeff=A1\t-2+3\t+cmd|x", "\ufeff'=A1\t'-2+3\t'+cmd|x"),
        ("a, =A1,-A1", "a, '=A1,'-A1"),
    ],
)
def test_a_formula_gets_an_apostrophe(written, saved):
    assert without_formulas("a.csv", written) == saved
    assert without_formulas("a.csv", saved) == saved
    assert without_formulas("a.md", written) == written


def test_numbers_and_ordinary_text_stay_as_they_are():
    text = '-5,+3.5%,"-1,200.50",-,--,-1e-5,-20°C,-3 kg,+86 138 0000 0000,a=b,me@example.com,"x,=y",-$4\n'
    assert without_formulas("a.csv", text) == text


def test_an_edit_keeps_the_persons_formulas_and_adds_none(office, model):
    office.upload("mine.csv", "a,b\n1,=A2*2\n3,4\n")
    office.has_lead_call(
        model, write("new.csv", "a\n=SUM(A1:A2)\n"), call("edit_file", path="mine.csv", old="4", new="=A1")
    )
    assert office.read(office.newest("new.csv")) == "a\n'=SUM(A1:A2)\n"
    assert office.read(office.newest("mine.csv")) == "a,b\n1,=A2*2\n3,'=A1\n"
