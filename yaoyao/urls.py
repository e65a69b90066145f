from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from artifacts import api as artifacts_api
from artifacts import views as artifacts
from artifacts.library import api as library_api
from artifacts.library import views as library
from artifacts.skills import api as skills_api
from artifacts.skills import views as skills
from runtimes.bundled.urls import routes
from runtimes.protocol.base import KINDS
from runtimes.protocol.pairing import CREATE_PATH
from teams.chat import api as teams_api
from teams.chat.views import chat, sidebar
from teams.chat.views import teams as team_views
from teams.goals import api as goals_api
from teams.goals import views as goals
from teams.knowledge import api as knowledge_api
from teams.knowledge import views as knowledge
from teams.overview import api as overview_api
from teams.overview import views as overview
from teams.reviews import api as reviews_api
from teams.routines import api as routines_api
from teams.routines import views as routines
from teams.staffing import api as staffing_api
from teams.staffing import views as staffing
from teams.turns import api as turns_api
from teams.usage import api as usage_api
from teams.usage import views as usage_views
from yaoyao.accounts import api as accounts_api
from yaoyao.accounts import views as accounts
from yaoyao.agents import api as agents_api
from yaoyao.agents import views as agents
from yaoyao.events import api as events_api
from yaoyao.notifications import api as notifications_api
from yaoyao.notifications import views as notifications
from yaoyao.sso import api as sso_api
from yaoyao.sso import views as sso
from yaoyao.web import installing, schema
from yaoyao.webhooks import api as webhooks_api
from yaoyao.webhooks import views as webhooks

api = SimpleRouter(trailing_slash=False, use_regex_path=False)
api.register("tokens", accounts_api.Tokens)
api.register("people", accounts_api.People)
api.register("invitations", accounts_api.Invitations)
api.register("profiles", agents_api.Profiles)
api.register("profiles/<uuid:profile_id>/tool-servers", agents_api.ToolServers)
api.register("agents", agents_api.Agents)
api.register("teams", teams_api.Teams)
api.register("teams/<uuid:team_id>/topics", teams_api.TeamTopics, basename="team-topic")
api.register("topics", teams_api.Topics)
api.register("topics/<uuid:topic_id>/messages", teams_api.TopicMessages, basename="topic-message")
api.register("topics/<uuid:topic_id>/files", teams_api.TopicFiles, basename="topic-file")
api.register("topics/<uuid:topic_id>/turns", turns_api.TopicTurns, basename="topic-turn")
api.register("topics/<uuid:topic_id>/goal", goals_api.TopicGoal, basename="topic-goal")
api.register("turns", turns_api.Turns)
api.register("messages", teams_api.Messages)
api.register("approvals", turns_api.Approvals)
api.register("goals", goals_api.Goals)
api.register("goals/<uuid:goal_id>/verdicts", goals_api.Verdicts)
api.register("goals/<uuid:goal_id>/reviews", reviews_api.Reviews)
api.register("assignments", goals_api.Assignments)
api.register("artifacts", artifacts_api.Artifacts)
api.register("templates", artifacts_api.Templates)
api.register("standards", knowledge_api.Standards)
api.register("memories", knowledge_api.Memories)
api.register("library/files", library_api.LibraryFiles)
api.register("skills", skills_api.Skills)
api.register("routines", routines_api.Routines)
api.register("routines/<uuid:routine_id>/runs", routines_api.Runs, basename="routine-runs")
api.register("channels", notifications_api.Channels)
api.register("webhooks", webhooks_api.Webhooks)
api.register("webhooks/<uuid:webhook_id>/deliveries", webhooks_api.WebhookDeliveries)
api.register("compositions", staffing_api.Compositions, basename="composition")
api.register("classifications", staffing_api.Classifications)
api.register("patterns", staffing_api.Patterns)


urlpatterns = [
    path("", team_views.home, name="home"),
    path("setup/<token>", accounts.setup, name="setup"),
    path("login", accounts.Login.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("account", accounts.account, name="account"),
    path("account/tokens/<uuid:token_id>/revoke", accounts.revoke_token, name="revoke-token"),
    path("account/email/<secret>", notifications.confirm_email, name="confirm-email"),
    path("password/forgot", accounts.forgot_password, name="forgot-password"),
    path("password/reset/<int:user_id>/<token>", accounts.reset_password, name="reset-password"),
    path("sso", sso.start, name="sso"),
    path("sso/callback", sso.callback),
    path("sso/link", sso.link, name="sso-link"),
    path("sso/unlink", sso.unlink, name="sso-unlink"),
    path("notifications", notifications.notifications, name="notifications"),
    path("webhooks", webhooks.webhooks, name="webhooks"),
    path("webhooks/<uuid:webhook_id>", webhooks.webhook, name="webhook"),
    path("routines", routines.routines, name="routines"),
    path("routines/new", routines.edit_routine, name="new-routine"),
    path("routines/schedule", routines.preview, name="schedule-preview"),
    path("routines/<uuid:routine_id>", routines.routine, name="routine"),
    path(
        "routines/<uuid:routine_id>/state", routines.routine, {"template": "routines/state.html"}, name="routine-state"
    ),
    path("routines/<uuid:routine_id>/edit", routines.edit_routine, name="edit-routine"),
    path("people", accounts.people, name="people"),
    path("join/<secret>", accounts.join, name="join"),
    path("workspaces/<uuid:workspace_id>", accounts.open_workspace, name="workspace"),
    path("inbox", overview.inbox, name="inbox"),
    path("inbox/items", overview.inbox, {"template": "overview/items.html"}, name="inbox-items"),
    path("goals", overview.goals, name="goals"),
    path("search", overview.search, name="search"),
    path("palette", overview.palette, name="palette"),
    path("sidebar", sidebar.chats, name="sidebar"),
    path("manifest.webmanifest", installing.manifest, name="manifest"),
    path("service-worker.js", installing.service_worker, name="service-worker"),
    path("offline", installing.offline, name="offline"),
    path("models", agents.profiles, name="profiles"),
    path("models/new", agents.edit_profile, name="new-profile"),
    path("models/<uuid:profile_id>", agents.edit_profile, name="profile"),
    path("models/new/program", agents.edit_profile, {"kind": "acp"}, name="new-program"),
    path("models/new/remote", agents.edit_profile, {"kind": "a2a"}, name="new-remote"),
    path("models/<uuid:profile_id>/tool-servers/new", agents.edit_tool_server, name="new-tool-server"),
    path("models/<uuid:profile_id>/tool-servers/<uuid:server_id>", agents.edit_tool_server, name="tool-server"),
    path("usage", usage_views.this_month, name="usage"),
    path("agents", agents.agents, name="agents"),
    path("agents/new", agents.edit_agent, name="new-agent"),
    path("agents/<uuid:agent_id>", agents.edit_agent, name="agent"),
    path("agents/<uuid:agent_id>/chat", team_views.direct_chat, name="direct-chat"),
    path("teams/new", team_views.edit_team, name="new-team"),
    path("teams/from-requirements", staffing.from_requirements, name="from-requirements"),
    path("patterns", staffing.patterns, name="patterns"),
    path("patterns/<uuid:pattern_id>", staffing.patterns, name="pattern"),
    path("patterns/<uuid:pattern_id>/remove", staffing.remove_pattern, name="remove-pattern"),
    path("teams/starter", team_views.starter_team, name="starter-team"),
    path("teams/templates/<slug:template>", team_views.team_from_template, name="team-from-template"),
    path("teams/<uuid:team_id>", team_views.open_team, name="team"),
    path("teams/<uuid:team_id>/settings", team_views.edit_team, name="team-settings"),
    path("teams/<uuid:team_id>/topics/new", team_views.new_topic, name="new-topic"),
    path("teams/<uuid:team_id>/example", team_views.example, name="example"),
    path("topics/<uuid:topic_id>/mentions", chat.heading, {"template": "chat/mentions.html"}, name="mentions"),
    path("topics/<uuid:topic_id>", chat.topic, name="topic"),
    path("topics/<uuid:topic_id>/chats", sidebar.chats, name="chats"),
    path("topics/<uuid:topic_id>/before/<int:number>", chat.earlier, name="earlier"),
    path("topics/<uuid:topic_id>/after/<int:number>", chat.later, name="later"),
    path("topics/<uuid:topic_id>/heading", chat.heading, name="heading"),
    path("topics/<uuid:topic_id>/activity", chat.activity, name="activity"),
    path("topics/<uuid:topic_id>/panel", goals.panel, name="panel"),
    path("messages/<uuid:message_id>", chat.message, name="message"),
    path("turns/<uuid:turn_id>", chat.steps, name="steps"),
    path("goals/<uuid:goal_id>/criteria", goals.edit_criteria, name="criteria"),
    path("criteria", goals.draft_criteria, name="draft-criteria"),
    path("instructions", knowledge.instructions, name="instructions"),
    path("standards", knowledge.standards, name="standards"),
    path("standards/new", knowledge.standard, name="new-standard"),
    path("standards/<uuid:standard_id>", knowledge.standard, name="standard"),
    path("memories", knowledge.memories, name="memories"),
    path("memories/list", knowledge.memories, {"template": "knowledge/memory_list.html"}, name="memory-list"),
    path("memories/<uuid:memory_id>", knowledge.memory, name="memory"),
    path("library", library.library, name="library"),
    path("library/list", library.library, {"template": "knowledge/file_list.html"}, name="library-list"),
    path("skills", skills.skills, name="skills"),
    path("skills/new", skills.edit_skill, name="new-skill"),
    path("skills/<uuid:skill_id>", skills.edit_skill, name="skill"),
    path("check", artifacts.check, name="check"),
    path("templates", artifacts.office_templates, name="templates"),
    path("files/<uuid:artifact_id>", artifacts.preview, name="preview"),
    path("files/<uuid:artifact_id>/embedded", artifacts.embedded, name="embedded"),
    # Django's own form would not revoke tokens or write to the audit trail.
    path("admin/password_change/", RedirectView.as_view(url="/account#password")),
    path("admin/", admin.site.urls),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", schema.docs, name="api-docs"),
    path("api/v1/auth/token", accounts_api.Doorway.as_view({"post": "sign_in"})),
    path("api/v1/auth/sign-up", accounts_api.Doorway.as_view({"post": "sign_up"})),
    path("api/v1/me", accounts_api.Me.as_view({"get": "retrieve", "patch": "partial_update"})),
    path("api/v1/me/password", accounts_api.Me.as_view({"post": "password"})),
    path("api/v1/me/email", accounts_api.Me.as_view({"post": "email"})),
    path("api/v1/sso", sso_api.SingleSignOn.as_view({"get": "retrieve", "put": "update", "delete": "destroy"})),
    path("api/v1/snapshot", overview_api.Overview.as_view({"get": "snapshot"})),
    path("api/v1/inbox", overview_api.Overview.as_view({"get": "inbox"})),
    path("api/v1/search", overview_api.Overview.as_view({"get": "search"})),
    path("api/v1/usage", usage_api.MonthlySpending.as_view({"get": "retrieve"})),
    path("api/v1/usage/budget", usage_api.MonthlySpending.as_view({"put": "update"})),
    path("api/v1/reviewer", reviews_api.Reviewer.as_view({"get": "retrieve", "put": "update"})),
    path("api/v1/instructions", knowledge_api.Instructions.as_view({"get": "retrieve", "put": "update"})),
    path("api/v1/library/deliveries", library_api.Library.as_view({"post": "add_delivery"})),
    path("api/v1/library/folders", library_api.Library.as_view({"delete": "delete_folder"})),
    path("api/v1/traces", artifacts_api.Traces.as_view({"post": "trace"})),
    path("api/v1/goals/<uuid:goal_id>/claims", reviews_api.Claims.as_view({"get": "list"})),
    path("api/v1/events", events_api.Events.as_view({"get": "since"})),
    path("api/v1/agents/<uuid:id>/chat", teams_api.Teams.as_view({"post": "direct_chat"})),
    path("api/v1/teams/from-requirements", staffing_api.Compositions.as_view({"post": "form_team"})),
    path("api/v1/", include(api.urls)),
    path("", include("runtimes.manager.urls")),
    *(path(f"runtimes/{kind}/", include(routes(kind, CREATE_PATH))) for kind in KINDS),
]

handler400 = "yaoyao.web.middleware.bad_request"
handler404 = "yaoyao.web.middleware.not_found"
handler500 = "yaoyao.web.middleware.server_error"
