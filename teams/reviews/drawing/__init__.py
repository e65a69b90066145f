"""Deriving checks from a request, by rules, in English and Chinese. When in doubt, a rule derives nothing.

The reviewer reads the whole request anyway, so a missed check costs little. A wrong check refuses good work.
"""

import re
from collections.abc import Collection, Sequence

from artifacts.checks import EVERY_FILE, Check
from artifacts.checks.feasibility import why_impossible
from teams.reviews.drawing import files, lengths, sections
from teams.reviews.drawing.text import WORDS, Drawn, Sentence, has, pattern, sentences_of
from yaoyao.core.text import fold

MAX_DRAWN = 20

_QUOTED_COMMAND = re.compile(rf"`((?:{WORDS['test_command']})\b[^`\n]{{0,200}})`")
_ENDS_IN_A_WITHDRAWAL = re.compile(rf"(?:{WORDS['withdrawing']})\s*(?:the\s+)?(?:(?:file|section|heading)\s+)?\W?$")
_STARTS_WITH_A_WITHDRAWAL = re.compile(rf"\W?\s*(?:file|section|文件|这?一?(?:部分|节|章))?\s*(?:{WORDS['withdrawn']})")


def draw(request: str, uploads: Collection[str] = (), earlier: Sequence[Check] = ()) -> list[Drawn]:
    """`uploads` are the paths of the person's files, and `earlier` the checks that earlier requests gave."""
    sentences = sentences_of(request)
    wanted = files.asked_for(sentences, uploads)
    targets = wanted or [Drawn(one, "") for one in earlier if _only_names_a_file(one)]
    found = [*wanted, *lengths.asked_for(sentences, targets), *sections.asked_for(sentences, targets)]
    distinct: list[Drawn] = []
    for one in found:
        if not why_impossible(one.check) and all(one.check != other.check for other in distinct):
            distinct.append(one)
    return distinct[:MAX_DRAWN]


def draw_command(request: str) -> Drawn | None:
    """The test command that the request quotes, and says must pass."""
    for sentence in sentences_of(request):
        found = _QUOTED_COMMAND.search(sentence.text)
        if found and has("passing", sentence.text) and not sentence.is_negated_at(found.start()):
            return Drawn(Check(command=found[1]), found[0])
    return None


def only_says_go_on(message: str) -> bool:
    return not re.search(r"\w", pattern("going_on").sub("", message))


def still_asked(check: Check, request: str, drawn: Sequence[Drawn]) -> Check | None:
    """What remains of an earlier request's check after a later request, from which `drawn` came.

    A complaint such as "You did not make costs.xlsx" takes nothing back, so only plain words of withdrawal count.
    """
    if check.command:
        return None if any(one.check.command for one in drawn) else check
    sentences = sentences_of(request)
    name = (check.path or "").rpartition("/")[2]
    if any(_takes_back(one, phrase) for one in sentences for phrase in check.headings):
        return None
    if name != EVERY_FILE:
        new_files = [one for one in drawn if _only_names_a_file(one.check) and one.check.path != check.path]
        if any(_takes_back(one, name.lstrip("*.")) for one in sentences):
            return None
        if any(has("replacing", sentences[one.place[0]].clause_at(one.place[1])) for one in new_files):
            return None
    names = [found for one in sentences for found in files.NAME.findall(one.text)]
    is_about_it = name.startswith("*") or not names or any(fold(one).endswith(fold(name)) for one in names)
    return lengths.still_asked(check, request) if is_about_it else check


def _only_names_a_file(check: Check) -> bool:
    return check.as_json().keys() <= {"path", "any_file"}


def _takes_back(sentence: Sentence, name: str) -> bool:
    before, found, after = fold(sentence.text).partition(fold(name))
    withdrawal = _ENDS_IN_A_WITHDRAWAL.search(before)
    is_withdrawn = withdrawal and not has("negating", sentence.before(withdrawal.start()))
    is_not_needed = before.endswith("no ") and re.match(r" (?:is )?(?:needed|necessary|required)", after)
    return bool(found and (is_withdrawn or is_not_needed or _STARTS_WITH_A_WITHDRAWAL.match(after)))
