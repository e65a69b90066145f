"""Which keywords a text rules out. It works on the text's marks, one for each word or phrase:

    K  a keyword          w  another word      c  a Chinese character      f  a filler ("the", 的)
    N  "no", "instead of"                      n  "not", 不                X  "cannot", 不能
    W  "without", 没有                          B  "out of scope", 暂不考虑
    v  "use", "need"      p  "used", "needed"  !  "but", "only", "with": ends a negation's reach
    ,  a comma            &  "and"             |  "or", 、                 :  a colon     .  a full stop
    V  "violation", 违反

A negation reaches only as far as a list of short items, because a missed need costs more than a spare member:
"Do not store passwords in the clear" still asks for passwords.
"""

import re

# Groups are atomic, not possessive: before Python 3.11.5, a possessive group can loop for ever.
_WORD = "(?:w|cc?+)"
_NAME = f"(?>K(?:{_WORD}?K){{0,8}})"
_ITEM = f"(?>{_WORD}{{0,2}}(?:{_NAME}{_WORD}?)?)"
_AFTER_KEYWORD = "(?:(?<=K)|(?<=K[wc])|(?<=Kcc))"

# A line break is a full stop, unless the sentence is plainly unfinished.
_WRAP = re.compile(r"\n(?:(?:(?<=[fvn,&|W]\n)|(?<=[^:K]N\n))(?!\n)|(?=[|&]))")
_NEGATION = re.compile("[NnXWB]")
_REWRITES = [
    ("f", ""),
    # "No HIPAA violations" asks for HIPAA.
    (r"[NnXW](?=V|K[K,&|]{0,8}+V)", "!"),
    ("V", "w"),
    # The last word of "Slack support and …" or of "Slack 集成和…" is a noun.
    (r"(?<=K)v(?=[,&|])", "w"),
    # "Cannot be opened without signing in", 没有登录不能下单 and 不登录就打不开 all ask for signing in.
    (r"([nNX][^.,W]{0,30}+)W", r"\1!"),
    (r"W(?=[^.,W]{0,12}X)|(?<![^.])W(?=[^.,W]{0,12},[^.,W]{0,6}X)|n(?=K!?c{0,2}[nX]c)", "!"),
    # "not required", then "do not need", "must not use" and "without using"
    (r"[nX]v?p", "B"),
    (r"(?<=[K:])[nNX]v*(?=[.,:]|\Z)", "B"),
    (r"[nX]v+|[NW]v*", "N"),
]
_FORWARD = [
    # "Not needed: sign-in, payments and a dashboard."
    r"(?<![K:])[NB]:[^.]*",
    # "No Docker, Nomad or Kubernetes", and the same list with no "or" if it holds only keywords.
    rf"(?:N|[nB](?=K)){_ITEM}(?>(?:(?>(?:,{_ITEM}){{0,12}}),?\|{_ITEM}"
    rf"|{_AFTER_KEYWORD}(?:,?&|,)N?{_NAME}(?>{_WORD}?)(?=[.,&|pB]|\Z))*)",
]
# Read from right to left: "Docker, Nomad and Kubernetes are out of scope", "Single sign-on: no".
_BACKWARD = rf"B:?{_ITEM}(?>(?:[|&],?{_ITEM}(?=[.,&|:]|\Z)(?>(?:,{_ITEM}(?=[.,:]|\Z))*))*)"


def negated(marks: str) -> list[bool]:
    """For each K in the marks, whether it is negated."""
    sentences = (sentence for sentence in _WRAP.sub("", marks).replace("\n", ".").split(".") if "K" in sentence)
    marks = ".".join(one if _NEGATION.search(one) else "K" * one.count("K") for one in sentences)
    for pattern, replacement in _REWRITES:
        marks = re.sub(pattern, replacement, marks)
    forward = re.sub("|".join(_FORWARD), _strike, marks)
    backward = re.sub(_BACKWARD, _strike, marks[::-1])[::-1]
    return ["k" in pair for pair in zip(re.findall("[Kk]", forward), re.findall("[Kk]", backward), strict=True)]


def _strike(reach: re.Match[str]) -> str:
    return reach[0].replace("K", "k")
