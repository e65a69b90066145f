"""Telling the author of a document at once which of its figures no source has."""

from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.storage import Blob
from artifacts.tracing.files import DOCUMENTS
from runtimes.tools.base import Call
from teams.goals.actions import state, tracing
from yaoyao.events.receipts import Result

MAX_LISTED = 20


def in_file(call: Call, path: str, blob: Blob) -> Result:
    """The file's untraced figures, to add to the result of the tool that writes the file."""
    file = Artifact(path=path, sha256=blob.sha256)
    if not call.turn.goal_id or file.suffix not in DOCUMENTS:
        return {}
    if not ((document := Document(file)).is_table or tracing.overview_of(document).has_claims):
        return {}
    claims = tracing.untraced_in(state.load_goal(call.turn.goal_id), document)
    most = MAX_LISTED if call.window.is_large else MAX_LISTED // 4
    listed = [claim.describe_in_full() if call.window.is_large else claim.describe() for claim in claims[:most]]
    more = [f"And {len(claims) - most} more."] * (len(claims) > most)
    return {"untraced": [*listed, *more], "next": tracing.ADVICE} if claims else {}
