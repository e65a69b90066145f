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


def milliseconds(*works: Callable[[], object]) -> list[float]:
    """The best time of each. They take turns, so that a busy moment slows them alike."""
    rounds = [[timeit.timeit(work, number=1) * 1000 for work in works] for _round in range(15)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    classify = PRDClassifier().classify
    print(f"{len(TERMS)} terms; the target is a ratio of at most 1, and a flat time for each kB")
    for language in ("en", "zh"):
        for size in SIZES:
            text = text_of(language, size)
            ours, plain = milliseconds(partial(classify, text), partial(plain_scan, text))
            figures = f"{ours:7.1f} ms  {ours / size * 1e6:5.0f} µs a kB  {ours / plain:.2f} times the scan"
            print(f"{language} {size // 1000:5} kB  {figures}")


if __name__ == "__main__":
    main()
