"""An agent's folder in one topic: what its program keeps, its copy of the files, and which session to go on with."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from runtimes.programs import workcopy
from yaoyao.process import heartbeat

USUAL_PORT = 28765


class Session(BaseModel):
    id: str = ""
    port: int = USUAL_PORT
    told: int = 0
    """The number of the last message of the chat that it was shown."""
    setting: list[str] = []
    """What it was opened under. Hermes stores its model's URL and name with a session."""
    cost_usd: Decimal = Decimal(0)
    """What the program last gave as the cost of the whole session."""


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder, self.own, self.work = folder, folder / "home", folder / "work"
        self._session = folder / "session.json"

    @contextmanager
    def opened(self) -> Iterator[None]:
        self.own.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A worker that has lost its lease may still be clearing up here.
        with heartbeat.file_locked(self.folder / "lock"):
            try:
                self._clear()
                yield
            finally:
                workcopy.remove(self.work)

    def _clear(self) -> None:
        workcopy.remove(self.work)
        self.work.mkdir()
        try:
            workcopy.disk_use(self.own)
        except OSError:
            # A home that cannot be measured would fail every later turn.
            workcopy.remove(self.own)
            self.own.mkdir(mode=0o700)
            self._session.unlink(missing_ok=True)

    def take_session(self) -> Session:
        """Remove and return the saved session.

        It is saved again only after a prompt that ends well, since Hermes would merge a broken prompt into the next.
        """
        with suppress(FileNotFoundError, ValueError):
            session = Session.model_validate_json(self._session.read_bytes())
            self._session.unlink()
            return session
        return Session()

    def keep_session(self, session: Session) -> None:
        self._session.write_text(session.model_dump_json())
