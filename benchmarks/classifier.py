"""The classifier beside a plain `keyword in text` scan over the same vocabulary, from 7 kB to 1 MB."""

import random
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from teams.composition import PRDClassifier
from teams.composition.vocabulary import builtin

SAMPLES = Path(__file__).parent.parent / "tests" / "teams" / "composition" / "samples"
SIZES = (7_000, 100_000, 1_000_000)
TERMS = [term.lower() for _keyword, term in builtin().terms]


def text_of(language: str, size: int) -> str:
    """Whole sample documents, in a seeded order, cut to a size in bytes."""
    documents = [file.read_text() for file in sorted(SAMPLES.glob(f"*.{language}.md"))]
    return "\n\n".join(random.Random(1).choices(documents, k=size // 200)).encode()[:size].decode(errors="ignore")


def plain_scan(text: str) -> list[str]:
    lowered = text.lower()
    return [term for term in TERMS if term in lowered]


def milliseconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=7)) * 1000


def main() -> None:
    classify = PRDClassifier().classify
    print(f"{len(TERMS)} terms; the target is a ratio of at most 1, and a flat time for each kB")
    for language in ("en", "zh"):
        for size in SIZES:
            text = text_of(language, size)
            ours, plain = (milliseconds(partial(work, text)) for work in (classify, plain_scan))
            figures = f"{ours:7.1f} ms  {ours / size * 1e6:5.0f} µs a kB  {ours / plain:.2f} times the scan"
            print(f"{language} {size // 1000:5} kB  {figures}")


if __name__ == "__main__":
    main()
