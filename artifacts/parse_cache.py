"""Each stored file is parsed once. The result is stored beside the file's bytes, and is deleted with them."""

import codecs
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import IO

from artifacts import parsed, parsing, storage
from artifacts.formats import text as formats


@contextmanager
def of_blob(path: str, sha256: str, file: IO[bytes], encoding: str = "") -> Iterator[parsed.Parsed]:
    formats.decoded(b"a", encoding)
    name = f"{parsing.VERSION}{formats.suffix_of(path)}" + (encoding and f".{codecs.lookup(encoding).name}")
    with ExitStack() as stack:
        if kept := storage.open_derived(sha256, name):
            yield parsed.Parsed(path, stack.enter_context(on_disk(stack.enter_context(kept))))
            return
        found = stack.enter_context(parsed.of_location(path, stack.enter_context(on_disk(file)), encoding))
        storage.keep_derived(sha256, name, found.location)
        yield found


def on_disk(file: IO[bytes]) -> AbstractContextManager[str]:
    """Provides the stored file's path on disk, or the path of a temporary copy if it has none."""
    location = storage.location_of(file)
    return nullcontext(location) if location else parsed.copied(file)
