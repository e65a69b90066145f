"""Files as the parts of A2A messages and artifacts, in both directions."""

import asyncio
import json
import mimetypes
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO

import httpx2
from a2a import types
from django.core.files import File
from django.utils.translation import gettext as _
from google.protobuf.json_format import MessageToDict

from artifacts import paths
from artifacts.models import Artifact
from artifacts.storage import Blob, open_blob, store
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, storable
from yaoyao.process.thread_bridge import ThreadBridge

_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{0,7}")


@dataclass
class Piece:
    """The parts that make up one file. A piece with no name belongs to the reply's text."""

    name: str
    parts: list[types.Part]


def to_parts(text: str, files: Sequence[Artifact]) -> list[types.Part]:
    parts, left_out, room = [], [], limits.max_upload_bytes
    for file in files:
        if file.size_bytes > room:
            left_out.append(file.path)
            continue
        room -= file.size_bytes
        with open_blob(file.sha256) as content:
            kind = mimetypes.guess_type(file.path)[0] or "application/octet-stream"
            parts.append(types.Part(raw=content.read(), filename=file.path, media_type=kind))
    note = f"\n\nThese files were too large to send: {', '.join(left_out)}" if left_out else ""
    return [types.Part(text=text + note), *parts]


def words_in(parts: Iterable[types.Part]) -> str:
    return "".join(_text_of(part) for part in parts if not part.filename)


def pieces_of(artifacts: Iterable[types.Artifact], loose: Iterable[types.Part], wanted: Sequence[str]) -> list[Piece]:
    """Group parts into files, named by the part's file name or else its artifact's. `loose` parts came in a message."""
    pieces = [piece for artifact in artifacts for piece in _pieces_in(artifact.name, artifact.parts)]
    sent_along = [piece for part in loose if part.filename or not _text_of(part) for piece in _pieces_in("", [part])]
    pieces += [piece for piece in sent_along if piece.name or any(part.raw or part.url for part in piece.parts)]
    unnamed, missing = [one for one in pieces if not one.name], set(wanted) - {one.name for one in pieces}
    # Many agents know nothing of files, and call all their work “result”.
    if len(unnamed) == len(missing) == 1:
        unnamed[0].name = missing.pop()
    for place, piece in enumerate(unnamed, 1):
        if not piece.name and (binary := next((part for part in piece.parts if part.raw or part.url), None)):
            piece.name = f"artifact-{place}{mimetypes.guess_extension(binary.media_type) or '.bin'}"
    return pieces


async def archive(
    pieces: Sequence[Piece], http: httpx2.AsyncClient, bridge: ThreadBridge
) -> tuple[dict[str, Blob], list[str]]:
    """The files by path, and why each of the others is refused."""
    files, refused = {}, []
    limits.enforce("max_command_files", len(pieces), _("It sent too many files"))
    for piece in pieces:
        try:
            path = paths.normalise(piece.name)
            with TemporaryFile() as file:
                async with asyncio.timeout(limits.archive_seconds):
                    for part in piece.parts:
                        await _copy(part, file, http)
                file.flush()
                files[path] = await bridge.call(store, File(file))
        except (Refusal, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
            why = str(error).partition("\n")[0] or _("It could not be downloaded in time.")
            refused.append(storable(f"{one_line(piece.name, 80)}: {one_line(why, 240)}"))
    return files, refused


async def _copy(part: types.Part, file: IO[bytes], http: httpx2.AsyncClient) -> None:
    def write(content: bytes) -> None:
        limits.enforce("max_artifact_bytes", file.tell() + len(content), _("Too many bytes in the file"))
        file.write(content)

    if not part.url:
        write(part.raw or _text_of(part).encode())
        return
    async with http.stream("GET", part.url) as response:
        async for content in response.raise_for_status().aiter_bytes():
            write(content)


def _pieces_in(title: str, parts: Iterable[types.Part]) -> Iterator[Piece]:
    by_name: dict[str, list[types.Part]] = {}
    name = title if _FILE_NAME.fullmatch(title) else ""
    for part in parts:
        # Only the first chunk of a streamed file may bear its name.
        by_name.setdefault(name := part.filename or name, []).append(part)
    return (Piece(name, parts) for name, parts in by_name.items())


def _text_of(part: types.Part) -> str:
    return json.dumps(MessageToDict(part.data), ensure_ascii=False) if part.HasField("data") else str(part.text)
