"""The words that a standard bans, such as “never say synergy”."""

import re

from artifacts.checks import EVERY_FILE, Check
from teams.reviews.drawing.text import WORDS, has, sentences_of

MAX_BANNED = 20

_QUOTED = r"""(?:"[^"]{1,40}"|“[^“”]{1,40}”|(?<!\w)['‘][^'‘’]{1,40}['’](?!\w)|「[^「」]{1,40}」)"""
_BARE = rf"(?!(?:{WORDS['not_a_banned_word']})(?![\w-]))[A-Za-z][A-Za-z-]+(?![\w'’-])"
_SEPARATOR = r"(?:,? (?:or|nor|and) |, |、|,|或者?|和)"
_QUOTED_LIST = rf"{_QUOTED}(?:{_SEPARATOR}?{_QUOTED})*"
# After a comma alone, a bare word more likely begins the next instruction.
_ANY_LIST = rf"(?:{_QUOTED}|{_BARE})(?:(?:, (?:{_QUOTED}|{_BARE}))*,? n?or (?:{_QUOTED}|{_BARE}))*"
_NEVER = r"\b(?:never|do not|don['’]t|must not|stop|avoid)(?: ever)? "
_THE_WORD = r"the (?:words?|terms?|phrases?) "
# The clause must end there: "never say sorry to a customer" bans no word.
_END = r"(?: again| anywhere| ever|这[个些类几两]*(?:词语?|字眼?|说法)|一词)?\s*(?=[,;.!。]|$|and (?:always|never)\b)"
_RULES = [
    re.compile(pattern + _END, re.IGNORECASE)
    for pattern in (
        rf"{_NEVER}(?:(?:say|use|using|saying|write|writing|include) )?(?:{_THE_WORD})?({_QUOTED_LIST})",
        rf"{_NEVER}(?:say(?:ing)? |(?:(?:say|use|using|saying|write|writing) )?{_THE_WORD})({_ANY_LIST})",
        rf"(?:不要|不得|不能|不准|不许|禁止|避免|别)再?(?:说|使用|用|写|出现|提)\s*({_QUOTED_LIST})",
        r"(?:不要|不得|不能|不准|不许|禁止|避免|别)再?(?:说|使用|用|写|出现|提)([一-鿿]{2,6}?)(?=这个词|一词)",
    )
]


def check_for(text: str) -> Check | None:
    """A check that no file has the words that the text bans outright. A conditional ban is left to the reviewer."""
    banned: list[str] = []
    # An exception may stand in another sentence, and a line such as "For press releases:" limits those below it.
    for sentence in [] if has("limiting", text) else sentences_of(re.split(r"[:：][ \t]*\n", text)[0]):
        if has("doubting", sentence.text):
            continue
        for found in (found for rule in _RULES for found in rule.finditer(sentence.text)):
            # Words before the ban, as in "In e-mails, never say…", may limit it.
            if not re.search(r"\w", _without_other_rules(sentence.text[: found.start()])):
                banned += _words_in(found[1])
    words = list(dict.fromkeys(filter(None, banned)))[:MAX_BANNED]
    return Check(path=EVERY_FILE, not_contains=words, whole_words=True) if words else None


def _without_other_rules(opening: str) -> str:
    opening = re.sub(r"(?i)^(?:always|never|do not|don['’]t|总是|始终|不要).*(?:[,;]|\band\b)", "", opening)
    return re.sub(rf"(?i){WORDS['before_a_rule']}", "", opening)


def _words_in(listed: str) -> list[str]:
    items = re.findall(rf"{_QUOTED}|[^\s,、]+", re.sub(rf"(?<=[\"”’'」]){_SEPARATOR}(?=[\"“‘'「])", " ", listed))
    return [
        item[1:-1].strip(" ,.") if re.fullmatch(_QUOTED, item) else item for item in items if item not in {"or", "nor"}
    ]
