"""Receipts: a repeated request gets the first result, and has no second effect."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict
from yaoyao.core.prepared import first, insert, prepared
from yaoyao.events.models import Receipt

Result = dict[str, Any]


class KeyReused(Conflict):
    code = "request_id_reused"
    message = _("This request id was already used with other arguments. Use a new one.")


@dataclass(frozen=True)
class Request:
    actor: Actor
    key: str
    arguments: object

    def replay(self) -> Result | None:
        receipt = first(_receipts(*self._identity.values()))
        # A receipt that was restored under another secret key has no fingerprint to compare.
        if receipt and receipt.fingerprint not in {self._fingerprint, ""}:
            raise KeyReused
        return receipt.result if receipt else None

    def once(self, effect: Callable[[], Result]) -> Result:
        """Runs `effect` unless a receipt exists.

        Call it with the workspace locked, so that the receipt commits with the effect.
        """
        if (earlier := self.replay()) is not None:
            return earlier
        result = effect()
        insert(Receipt(**self._identity, turn_id=self.actor.turn_id, fingerprint=self._fingerprint, result=result))
        return result

    @property
    def _identity(self) -> dict[str, Any]:
        actor = self.actor
        return {"workspace_id": actor.workspace_id, "caller": f"{actor.kind}:{actor.id}", "key": self.key}

    @cached_property
    def _fingerprint(self) -> str:
        # The hash is keyed, because a plain hash would let someone guess a secret in the arguments.
        canonical = json.dumps(self.arguments, sort_keys=True, default=str)
        return salted_hmac("yaoyao.receipts", canonical, algorithm="sha256").hexdigest()


@prepared
def _receipts(workspace_id: UUID, caller: str, key: str) -> QuerySet[Receipt]:
    return Receipt.objects.filter(workspace=workspace_id, caller=caller, key=key)
