"""A corpus is the texts of one kind that one audience of a workspace may see. Each has tokens of its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID
from zlib import crc32

from artifacts.search import analysis
from artifacts.search.models import Passage

Kind = Literal["message", "file", "library"]

FRAGMENT_BUCKETS = 2**17
"""A text can have no more fragment tokens than this, which keeps it within PostgreSQL's 1 MB for a row's vector."""


@dataclass(frozen=True)
class Corpus:
    """A token is a hash of a term and its corpus.

    So a search reads only its own part of the index, a direct chat has no effect on a colleague's ranking, and no
    user's text is ever part of a query. Two fragments may share a token, since each hit is checked against its text.
    """

    workspace_id: UUID
    kind: Kind
    private_to: int | None = None

    @classmethod
    def seen_by(cls, workspace_id: UUID, person: int | None, kinds: Iterable[Kind]) -> list["Corpus"]:
        return [cls(workspace_id, kind, audience) for kind in kinds for audience in dict.fromkeys([None, person])]

    @property
    def key(self) -> str:
        return f"{self.workspace_id.hex}:{self.kind}:{self.private_to or ''}"

    def term_tokens(self, terms: Iterable[str]) -> list[str]:
        seed = crc32(self.key.encode())
        return [f"{crc32(term.encode(errors='replace'), seed):08x}" for term in terms]

    def fragment_tokens(self, text: str) -> list[str]:
        seed = crc32(self.key.encode())
        buckets = {crc32(one.encode(errors="replace"), seed) % FRAGMENT_BUCKETS for one in analysis.fragments_of(text)}
        return [f"{bucket:05x}" for bucket in sorted(buckets)]

    def passages(self, text: str, *, title: str = "", **subject: Any) -> list[Passage]:
        """The unsaved rows for a text. Its title counts as part of every passage."""
        title_terms = analysis.terms_of(title)
        passages = [
            Passage(
                corpus=self.key,
                start=start,
                end=end,
                terms=" ".join(self.term_tokens([*title_terms, *analysis.terms_of(text[start:end])])),
                **subject,
            )
            for start, end in analysis.passages_of(text)
        ]
        passages[0].fragments = " ".join(self.fragment_tokens(f"{title}\n{text}"))
        return passages
