import re
from collections.abc import AsyncIterator
from typing import IO

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import FileResponse, HttpRequest

CHUNK_BYTES = 256 * 1024


def streamed(
    request: HttpRequest, file: IO[bytes], name: str, media_type: str, *, inline: bool = False
) -> FileResponse:
    response = FileResponse(file, as_attachment=not inline, filename=name, content_type=media_type)
    if isinstance(request, ASGIRequest):
        # Django would read a synchronous stream into memory before it sent any of it.
        response.streaming_content = _chunks(file)
    return response


def file_name(title: str) -> str:
    return re.sub(r"[^\w -]+", "_", title)


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await sync_to_async(file.read)(CHUNK_BYTES):
        yield chunk
