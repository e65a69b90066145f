"""The files and formats that a request asks for."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import ValidationError

from artifacts.checks import EVERY_FILE, Check
from artifacts.formats.text import SOURCE_SUFFIXES
from teams.reviews.drawing.text import FORMATS, MAX_MENTIONS, WORDS, Drawn, Sentence, has, last
from yaoyao.core.text import fold

NAME = re.compile(rf"(?<![\w./-])[\w./-]{{1,120}}?\.(?:{WORDS['suffix']})(?![0-9_/-]|\.[a-z])", re.IGNORECASE)
MAX_WORDS_BEFORE = 7

_SUFFIX = re.compile(rf"(?<=[\w)])\.(?:{WORDS['suffix']})(?![0-9_/-]|\.[a-z])", re.IGNORECASE)
_RUN = re.compile(r"[\w./-]{1,120}$")
_LATIN_END = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./-]*$")
_BEFORE_A_CHINESE_NAME = re.compile(
    r".*(?:(?:输出|导出|保存|写).{1,8}[到至]|[存名写换理总出]为|[写存放出理总]到|写[入进]|[写存放]在|[写做存理换转总译]成|生成|创建|新建|输出|导出|交付|名叫|一[份个张篇])|^(?:以及|[和及与写])"
)
_A_LIBRARY = re.compile(r"[A-Z]\w*\.js|(?:node|vue|next|react|d3|three|chart|express)\.js")
_FORMAT = re.compile("|".join(f"(?P<{suffix}>(?<![.-])(?:{names}))" for suffix, names in FORMATS.items()), re.I)
_AFTER_A_FORMAT = re.compile(
    r"\s*(?:$|[,.;:(。、和]|(?:document|doc|file|format|version|copy|report|memo|table|workbook|spreadsheet|sheet|deck"
    r"|presentation|slides|image|and|with|of|on|about|for|please|I|we|that|which|to|too|as|so|because|by|pls|thanks)\b"
    r"|格式|版|给我|发我|就|各|都|[一-鿿]{0,4}(?:文档|文件|表|报告|图|单))",
    re.IGNORECASE,
)
_AFTER_A_DESTINATION = re.compile(
    r"[`\"”'’*》」]*\s*(?:$|[^\sa-z]|(?:and|with|for|on|about|in|of|that|which|please|using|so|under|as|at|by|then|\w+ing)\b)",
    re.I,
)
_ENDS_IN_A_DESTINATION = re.compile(
    rf"(?:{WORDS['destination']}|[:(]| [-–—])\s*(?:(?:an?|one|the)\s+)?(?:(?:new|single)\s+)?"
    r"(?:file\s+|一[份个张]|文件)?[\s`\"“'‘*《「]*$",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(r"\b(?:to|in|into|as|at)\b", re.IGNORECASE)
_AND = re.compile(r"(?:[,;、]|\band\b|\bplus\b|[和及与&+])(?P<rest>[^,;、]*)$", re.IGNORECASE)
_ONE_OF_EACH = re.compile(r"(?:\s*[和、与]\s*[\w.]+?)*\s*(?:各[来要出给]?一|都要)")
_OR = re.compile(r"\s*(?:,?\s*or\b|/|或)", re.IGNORECASE)
_OTHER_MAKER = re.compile(rf"(?:{WORDS['other_maker']})\s*$", re.IGNORECASE)
_PLACE_OF_MATERIAL = re.compile(
    r"\b(?:is|are|data|figures|numbers|errors?|bugs?|changes|details|listed|found|described|link|reference|refer|guide"
    r"|intro|introduction|point|went|go) (?:in|to)\s*\W?$",
    re.IGNORECASE,
)
# "A tutorial on saving tables as CSV" and "a robots.txt explainer" name their subject.
_ENDS_IN_A_SUBJECT = re.compile(r"\b(?:on|about) [a-z]+ing (?:\w+ ){1,3}(?:as|to|into|in) $", re.IGNORECASE)
_STARTS_WITH_A_GENRE = re.compile(r" (?:explainer|guide|tutorial|primer|cheat ?sheet|faq|article)\b", re.IGNORECASE)
_PROSE_SUFFIXES = {".md", ".docx", ".pdf", ".html"}
_NAMES_THE_FILES = re.compile(r"deliverables?|output|file ?name|交付物|文件名", re.IGNORECASE)


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    suffix: str
    name: str = ""
    """Empty for a format, and for a name whose beginning is unclear."""
    is_format: bool = False


def asked_for(sentences: Sequence[Sentence], uploads: Collection[str]) -> list[Drawn]:
    uploaded = {fold(PurePosixPath(path).name) for path in uploads}
    in_a_project = any("/" in path for path in uploads)
    about_a_program = False
    found: list[Drawn] = []
    room = MAX_MENTIONS
    for sentence in sentences:
        previous: _Mention | None = None
        for mention in sorted([*_names(sentence.text), *_formats(sentence.text)], key=lambda one: one.start)[:room]:
            room -= 1
            is_code = mention.suffix in SOURCE_SUFFIXES
            # Once a program has been asked for, a data file may be what that program is to write.
            about_a_program |= has("program", sentence.text[: mention.start])
            is_output = about_a_program and not is_code and mention.suffix != ".md"
            is_wanted = _is_wanted(sentence, mention, previous) and not is_output
            previous = mention if is_wanted else None
            about_a_program |= is_code and mention.suffix not in {".html", ".css"}
            may_be_blank = mention.name.endswith("__init__.py")
            if is_wanted and not (may_be_blank or _is_uploaded(sentence.text[: mention.end], uploaded)):
                with suppress(ValidationError):
                    words = sentence.text[mention.start : mention.end]
                    found.append(Drawn(_check_for(mention, in_a_project), words, (sentence.number, mention.start)))
    named = {PurePosixPath(one.check.path or "").suffix.lower() for one in found if not _is_format(one)}
    return [one for one in found if not (_is_format(one) and PurePosixPath(one.check.path or "").suffix in named)]


def target_of(targets: Sequence[Drawn], sentence: Sentence, at: int, suffixes: Collection[str]) -> Check | None:
    """The check for the file that the text at `at` is about. None if no requested file has a fitting type."""
    fitting = [one for one in targets if PurePosixPath(one.check.path or "").suffix.lower() in suffixes]
    if len(fitting) == 1:
        return fitting[0].check
    if targets and not fitting:
        return None
    clause = sentence.clause_at(at)
    in_the_clause = [one for one in fitting if one.words and one.words in clause]
    return in_the_clause[0].check if len(in_the_clause) == 1 else Check(path=EVERY_FILE, any_file=True)


def _names(text: str) -> Iterator[_Mention]:
    taken = 0
    for suffix in _SUFFIX.finditer(text):
        run = _RUN.search(text, max(taken, suffix.start() - 120), suffix.start())
        taken = suffix.end()
        stem = _stem_in(run[0]) if run else ""
        if not _A_LIBRARY.fullmatch(stem + suffix[0]):
            yield _Mention(suffix.start() - len(stem), suffix.end(), suffix[0].lower(), stem and stem + suffix[0])


def _stem_in(run: str) -> str:
    """The file name's stem within a run of characters. Chinese prose has no space before a file's name."""
    if run.isascii() or not re.search("[一-鿿]", run):
        return run
    stem = _BEFORE_A_CHINESE_NAME.sub("", run)
    if (latin := _LATIN_END.search(stem)) and re.match("[A-Za-z]{3}", latin[0]):
        return latin[0]
    return stem if len(stem) <= 12 and not re.search("[的把给帮]|(?<![申邀])请(?!假)", stem) else ""


def _formats(text: str) -> Iterator[_Mention]:
    for found in _FORMAT.finditer(text):
        is_a_count = found[0].lower() == "word" and re.search(r"(\d|one|each|the)\s*$", text[: found.start()])
        is_an_idiom = text.startswith(("word of", "word on", "word about"), found.start())
        if _AFTER_A_FORMAT.match(text, found.end()) and not (is_a_count or is_an_idiom):
            yield _Mention(found.start(), found.end(), f".{found.lastgroup}", is_format=True)


def _is_wanted(sentence: Sentence, mention: _Mention, previous: _Mention | None) -> bool:
    text = sentence.text
    before = text[: mention.start]
    is_one_choice = _OR.match(text, mention.end) or re.search(r"(\bor( an?)?|/|或者?)\s*$", before)
    if is_one_choice or not sentence.is_certain_at(mention.start):
        return False
    is_a_subject = _ENDS_IN_A_SUBJECT.search(before) or _STARTS_WITH_A_GENRE.match(text, mention.end)
    if is_a_subject and mention.suffix not in _PROSE_SUFFIXES and (mention.is_format or before.endswith("a ")):
        return False
    if _ONE_OF_EACH.match(text, mention.end):
        return True
    between = re.sub(r"\([^()]*\)", "", text[previous.end : mention.start]) if previous else ""
    joined = _AND.search(between)
    if (
        joined
        and _is_plain(_ENDS_IN_A_DESTINATION.sub("", joined["rest"]))
        and not (has("subordinating", between) or (has("mentioning", between[:-1]) and _SUFFIX.search(between)))
    ):
        return True
    if not before.strip('`*"“ '):
        return _opens_a_wish(sentence, mention)

    making, converting = last("making", before), last("converting", before)
    verb = max(filter(None, [making, converting]), key=re.Match.end, default=None)
    if verb is None:
        if re.search(r",\s*as\s*\W?$", before):
            return True
        return bool(_NAMES_THE_FILES.search(before) and before.rstrip("` ").endswith(":"))
    after_verb = before[verb.end() :]
    is_a_wish = verb[0].lower() in {"need", "want"} and re.search(r"\b(I|we)\b", before, re.IGNORECASE)
    if (_OTHER_MAKER.search(before[: verb.start()]) and not is_a_wish) or has("subordinating", after_verb):
        return False
    if has("subordinating", sentence.before(verb.start())):
        return False
    # In "Markdown for the wiki and a PDF", the verb applies to each item separately.
    if (item := _AND.search(after_verb)) and re.fullmatch(r"\s*(an?|one|一[份个张])\s*", item["rest"]):
        after_verb = item["rest"] if verb is making else after_verb
    if _ENDS_IN_A_DESTINATION.search(after_verb) and not _PLACE_OF_MATERIAL.search(after_verb):
        return mention.is_format or bool(_AFTER_A_DESTINATION.match(text, mention.end))
    return verb is making and _is_plain(after_verb) and not (mention.is_format and re.search(r"\bthe\b", after_verb))


def _opens_a_wish(sentence: Sentence, mention: _Mention) -> bool:
    """Whether the name starts a list item that asks for a file, or a terse request such as "report.md, 100 words"."""
    if introduction := sentence.introduction:
        is_asking = has("making", introduction) or _NAMES_THE_FILES.search(introduction)
        return bool(is_asking) and not re.search(rf"(?:{WORDS['mentioning']})\W*$", introduction, re.IGNORECASE)
    rest = sentence.text[mention.end :]
    return sentence.number == 0 and not mention.is_format and bool(re.match(r"`?\s*([,:]|please\b)", rest))


def _is_plain(words: str) -> bool:
    """Whether these words, between a verb and a name, only describe the file, as in "me a short 100-word"."""
    if re.search("[一-鿿]", words):
        described = words.rpartition("的")[2] if re.search("一[份个张篇]", words) else words
        return len(described) <= 14 and not re.search("[,;]", described) and not has("mentioning", described)
    is_short = len(words.split()) <= MAX_WORDS_BEFORE and not re.search(r";|,(?!\d)", words)
    return is_short and not has("mentioning", words) and not _PREPOSITION.search(words)


def _is_uploaded(text: str, uploaded: Collection[str]) -> bool:
    """Whether the text ends in an upload's name."""
    folded = fold(text)
    return any(folded.endswith(name) and not re.search(r"[a-z0-9_-]$", folded[: -len(name)]) for name in uploaded)


def _check_for(mention: _Mention, in_a_project: bool) -> Check:
    if not mention.name:
        return Check(path=f"**/*{mention.suffix}", any_file=True)
    # In a project, a new file belongs in whichever folder the project keeps such files in.
    return Check(path=f"**/{mention.name}", any_file=True) if in_a_project else Check(path=mention.name)


def _is_format(drawn: Drawn) -> bool:
    return (drawn.check.path or "").startswith("**/*.")
