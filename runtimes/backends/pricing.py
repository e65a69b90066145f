"""A budget in dollars is refused while a model's price is unknown, since it would stop that model's every reply."""

from collections.abc import Iterable
from decimal import Decimal

from django.utils.translation import gettext_lazy

from runtimes.backends.base import BackendError
from teams.models import Team
from teams.reviews import reviewers
from yaoyao.accounts.actions import users
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Profile
from yaoyao.core.actors import Actor
from yaoyao.core.db import reread
from yaoyao.core.errors import Invalid


class PriceUnknown(Invalid):
    code = "price_unknown"
    message = gettext_lazy(
        "The price of “{model}” is unknown, so a budget in dollars would stop its work. An admin can enter it under "
        "Models, in “{profile}”. Or use a budget in tokens."
    )


def set_monthly_budget(actor: Actor, *, tokens: int | None = None, cost_usd: Decimal | None = None) -> Workspace:
    if actor.is_staff and cost_usd not in {None, reread(Workspace, actor.workspace_id).monthly_cost_usd}:
        granted = Profile.objects.granted_to(actor.workspace_id)
        in_use = list(granted.filter(agents__workspace=actor.workspace_id, agents__archived=False).distinct())
        _expect_prices([*in_use, None if in_use else granted.default(), reviewers.chosen(actor.workspace_id)])
    return users.set_monthly_budget(actor, tokens=tokens, cost_usd=cost_usd)


def expect_prices_for(team: Team) -> None:
    _expect_prices([*team.profiles(), reviewers.chosen(team.workspace_id)])


def _expect_prices(profiles: Iterable[Profile | None]) -> None:
    # A remote agent's model calls are not ours to pay.
    for profile in {one.model_profile or one for one in profiles if one and not one.is_remote}:
        if not _has_price(profile):
            raise PriceUnknown(model=profile.summary, profile=profile.name, field="cost_usd")


def _has_price(profile: Profile) -> bool:
    from runtimes.backends.model import ModelBackend

    try:
        return profile.cost_of(0, 0) is not None or (not profile.is_program and ModelBackend(profile).has_price())
    except BackendError:
        return False
