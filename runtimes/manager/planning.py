"""The plan that a run is sent."""

from contextlib import suppress
from decimal import Decimal

from django.conf import settings
from django.core import signing
from django.urls import reverse

from artifacts.documents import Document
from artifacts.formats import CANNOT_READ
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from runtimes.manager import routing
from runtimes.manager.models import Run
from runtimes.protocol import plans
from runtimes.protocol.pairing import Pairing
from runtimes.tools.addresses import has_private_material
from teams.composition.roles import ROLES
from teams.composition.suggestion import Suggestion
from teams.goals.actions import reviews, tracing
from teams.goals.models import Goal
from teams.models import MonthlyUsage
from teams.staffing.actions import REQUIREMENTS_PATH
from teams.staffing.proposals import propose
from teams.usage.budgets import Budget
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import headed

INPUT_SALT = "yaoyao.manager.input"
MAX_DOCUMENTS_CLASSIFIED = 5
_PROSE = {".docx", ".md", ".pdf", ".txt"}


def plan_for(run: Run, goal: Goal, pairing: Pairing) -> plans.Create:
    """Build the run's plan. This reads files, so it runs outside any transaction."""
    deployment, profile, suggestion = run.deployment, routing.profile_for(goal.topic.team), _suggestion(goal)
    home = _home(pairing)
    attachments = list(goal.uploads())
    present = [file for file in goal.tree() if file.is_upload or file.path != PATCH_PATH]
    plan = plans.OrchestrationPlan(
        objective=goal.request,
        sub_mode=deployment.sub_mode or None,
        user_context=plans.UserContext(
            language="zh" if goal.topic.language.startswith("zh") else suggestion.language,
            time_zone=goal.topic.time_zone,
            workspace_id=str(goal.workspace_id),
            topic_id=str(goal.topic_id),
        ),
        billing_context=plans.BillingContext(budget=_budget(goal)),
        agent_runtime=plans.AgentRuntime(profile=profile.name if profile else ""),
        agents=[_agent(need["type"], suggestion.language) for need in suggestion.agents],
        instructions=goal.workspace.instructions,
        criteria=[
            plans.Criterion(text=one.text, check=one.stored_check) for one in goal.criteria if not one.is_sign_off
        ],
        expects=goal.expects,
        inputs=[_input(run, file, home) for file in [*attachments, *(one for one in present if not one.is_upload)]],
        removed_paths=sorted({file.path for file in attachments} - {file.path for file in present}),
        earlier_verdict=_what_was_lacking(goal),
        packages=goal.topic.packages,
        has_private_material=has_private_material(goal.topic_id),
        metadata=plans.PlanMetadata(
            mode=deployment.runtime_kind,
            client_role="main_agent",
            manager_deployment_id=str(deployment.id),
            generation=run.generation,
            correlation_id=f"{deployment.task_id or goal.id}_{run.generation}",
            tier=suggestion.classification["tier"],
        ),
    )
    callback = plans.Callback(url=home + reverse("swarm-events"), signing_secret_ref=pairing.signing_secret_ref)
    return plans.Create(orchestration_plan=plan, callback=callback)


def later_inputs(run: Run, pairing: Pairing) -> list[plans.Input]:
    """What was attached since the run began, such as a file that answers a question."""
    uploads = Artifact.objects.filter(tree=run.turn.topic_id).uploads().working_copy()
    return [_input(run, file, _home(pairing)) for file in uploads.filter(created_at__gt=run.created_at)]


def _what_was_lacking(goal: Goal) -> str:
    if objections := reviews.objections_to(goal):
        return " ".join(headed(one.criterion.label, one.reason) for one in objections)
    last = goal.verdicts.last()
    if goal.returned_claims:
        return f"No source has these. {tracing.ADVICE} {goal.returned_claims}"
    return last.reason if last and last.status != Goal.Status.COMPLETED else ""


def _home(pairing: Pairing) -> str:
    return str(settings.OWN_URL if pairing.is_embedded else settings.PUBLIC_URL or settings.LISTENING_URL)


def _suggestion(goal: Goal) -> Suggestion:
    """The team suggested for the request, and for any requirements that came with it."""
    attached = goal.topic.messages.filter(author_kind="person").values("attachments")
    uploads = Artifact.objects.filter(tree=goal.topic_id).uploads().newest()
    chosen = uploads.filter(id__in=attached) | uploads.filter(path=REQUIREMENTS_PATH)
    texts = list(dict.fromkeys([goal.request, *(one.text for one in goal.criteria if one.needs_reading)]))
    for file in [one for one in chosen if one.suffix in _PROSE][:MAX_DOCUMENTS_CLASSIFIED]:
        with suppress(*CANNOT_READ):
            texts.append(Document(file).read(limits.max_requirements_bytes))
    text = "\n\n".join(texts).encode()[: limits.max_requirements_bytes].decode(errors="ignore")
    kind = "software" if goal.expects == Goal.Expects.CODE else None
    return propose(Actor.server(goal.workspace_id), text, kind=kind).suggestion


def _agent(type: str, language: str) -> plans.PlannedAgent:
    role = ROLES[type]
    return plans.PlannedAgent(
        type=type, role=role.category, name=role.names[language], instructions=role.instructions[language]
    )


def _budget(goal: Goal) -> plans.Budget:
    """The run's budget: what is left of the goal's budget or of the month's, whichever is less."""
    month, spent = Budget.monthly(goal.workspace), MonthlyUsage.current(goal.workspace_id).usage
    own, used = goal.budget, goal.generation_usage
    tokens = [own.tokens and max(1, own.tokens - used.budget_tokens)]
    costs = [own.cost_usd and max(Decimal(0), own.cost_usd - used.known_cost_usd)]
    if month.tokens is not None:
        tokens.append(max(1, month.tokens - spent.budget_tokens))
    if month.cost_usd is not None:
        costs.append(max(Decimal(0), month.cost_usd - spent.known_cost_usd))
    cost_usd = min((float(one) for one in costs if one is not None), default=None)
    return plans.Budget(tokens=min(filter(None, tokens)), cost_usd=cost_usd)


def _input(run: Run, file: Artifact, home: str) -> plans.Input:
    token = signing.Signer(salt=INPUT_SALT).sign(f"{run.id.hex}-{file.id.hex}")
    return plans.Input(
        path=file.path,
        content_hash=f"sha256:{file.sha256}",
        url=home + reverse("run-input", args=[token]),
        origin="attachment" if file.is_upload else "earlier_run",
    )
