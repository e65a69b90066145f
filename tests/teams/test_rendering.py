import pytest
from bs4 import BeautifulSoup

from teams.chat.rendering import Rendering


def shown(text, *, is_by_a_person=False):
    rendering = Rendering(["Writer", "ada"], "ada", {"chart.png": "/files/1/embedded"}.get)
    return BeautifulSoup(rendering.html(text, is_by_a_person=is_by_a_person), "html.parser")


@pytest.mark.parametrize(
    ("text", "selector", "content"),
    [
        ("```python\ndef f(): 1\n```", ".code-block .k", "def"),
        ("- [x] Shipped\n- [ ] Billed", "li:has(input[checked])", "Shipped"),
        ("So $E=mc^2$ holds", "math msup", "c2"),
        ("So \\(a_1\\) holds", "math msub", "a1"),
        ("Then\n$$\n\\frac{1}{2}\n$$", "math[display=block] mfrac", "12"),
        ("\\[x^2\\]", "math[display=block] msup", "x2"),
        ("So $2^n$ grows", "math msup", "2n"),
        ("$$\\text{a<b}$$", "math mtext", "a<b"),
        ("> $$\n> a+b\n> $$", "blockquote math", "a+b"),
        ("\\[1\\] see my_file \\[2\\]", "p", "[1] see my_file [2]"),
        pytest.param("\\[_\n" * 5000 + "\n# End", "h1", "End", id="many unclosed formulas"),
        ("请@writer看看", ".mention:not(.is-mine)", "@writer"),
        ("Hi @ada, and ada@example.com", ".mention.is-mine", "@ada"),
        ("![A chart](chart.png)", "img[src='/files/1/embedded']", ""),
    ],
)
def test_what_a_reply_can_show(text, selector, content):
    assert [one.get_text() for one in shown(text).select(selector)] == [content]


@pytest.mark.parametrize("text", [r"C:\Users\_temp_\a.txt", r"C:\a\*\b\*.txt", "*.py,*.js", "src/*/a/*"])
def test_a_persons_paths_are_shown_as_typed(text):
    assert shown(f"{text} is **it**.", is_by_a_person=True).get_text().strip() == f"{text} is it."


@pytest.mark.parametrize(
    "text", ["It costs $5 and $10", "From US$4 to US$9", "Set $HOME or $PATH", "$HOME/$USER", "$5 or 6$", "@Writers"]
)
def test_prices_and_variables_are_no_maths(text):
    assert str(shown(text)).strip() == f"<p>{text}</p>"


@pytest.mark.parametrize(
    "text",
    [
        "$\\text{<img src=x onerror=alert(1)>}$",
        "$\\href{javascript:alert(1)}{x}$",
        '```"><img src=x>\n"></div><script>alert(1)</script>\n```',
        "![x](https://example.com/pixel.png)",
        "$\\frac{$ and $$\\begin{matrix}$$",
    ],
)
def test_nothing_in_a_reply_runs_or_loads(text):
    assert shown(text).select("img, script, [onerror], math [href]") == []
