import os
import ssl
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from yaoyao import services
from yaoyao.core import datadir
from yaoyao.core.limits import limits

env = environ.Env()

# A proxy cannot reach a model, a runtime or a tool server on this machine, so loopback addresses bypass it. Every HTTP
# client reads these two variables.
_proxies = getproxies_environment()
if _proxies and (_direct := _proxies.get("no", "")) != "*":
    _hosts = dict.fromkeys([*filter(None, _direct.split(",")), "localhost", "127.0.0.1", "::1"])
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(_hosts)

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout keeps them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = datadir.create()

DATABASE_URL, REDIS_URL = (os.environ.get(name, "").strip() for name in ("DATABASE_URL", "REDIS_URL"))
SCALED_OUT = bool(REDIS_URL)
"""Other processes share the work, and the worker is one of them."""
if SCALED_OUT and not (DATABASE_URL and os.environ.get("YAOYAO_SECRET_KEY")):
    raise ImproperlyConfigured("With REDIS_URL, give every process the same DATABASE_URL and YAOYAO_SECRET_KEY.")

SECRET_KEY = os.environ.get("YAOYAO_SECRET_KEY") or datadir.secret_key()
DEBUG = env.bool("YAOYAO_DEBUG", default=False)
DEMO = False
SERVED_RUNTIME = ""
"""The kind of runtime that this process serves standalone, or "" if the process is a Manager."""

# Addresses


def _origin(variable: str) -> str:
    url = env.str(variable, default="").rstrip("/").lower()
    parts = urlsplit(url)
    if url and (parts.scheme not in {"http", "https"} or not parts.hostname or parts.path):
        raise ImproperlyConfigured(f"{variable} must look like https://chat.example.com, not {url!r}.")
    return str(url)


PUBLIC_URL = _origin("YAOYAO_PUBLIC_URL")
# OWN_URL is where a worker reaches the web server, and LISTENING_URL is where other machines may. An embedded server
# sets both once it listens.
OWN_URL = LISTENING_URL = _origin("YAOYAO_INTERNAL_URL") or PUBLIC_URL or "http://127.0.0.1:8000"

try:
    PROXIES = [
        ip_network(one.strip()) for one in env.list("YAOYAO_PROXIES", default=PUBLIC_URL and ["127.0.0.1", "::1"])
    ]
except ValueError as error:
    raise ImproperlyConfigured(f"YAOYAO_PROXIES must list addresses or networks: {error}.") from None

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
for _host in filter(None, {urlsplit(PUBLIC_URL).hostname, urlsplit(OWN_URL).hostname}):
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https:")
if SECURE_SSL_REDIRECT:
    # A request counts as https unless the proxy says otherwise; see web/handler.py.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
# HSTS for subdomains and preloading affect other sites too, so only the domain's owner can enable them.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
METRICS_TOKEN = env.str("YAOYAO_METRICS_TOKEN", default="")
SESSION_COOKIE_NAME = "yaoyao_session"
CSRF_COOKIE_NAME = "yaoyao_csrf"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

# Django

INSTALLED_APPS = [
    # This app comes before Django's, so that its `changepassword` command overrides Django's.
    "yaoyao.accounts",
    "yaoyao.web.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "yaoyao.jobs",
    "yaoyao.events",
    "yaoyao.agents",
    "yaoyao.notifications",
    "yaoyao.webhooks",
    "yaoyao.sso",
    "artifacts",
    "artifacts.search",
    "artifacts.library",
    "artifacts.skills",
    "teams",
    "teams.turns",
    "teams.staffing",
    "teams.reviews",
    "teams.knowledge",
    "teams.goals",
    "teams.routines",
    "teams.overview",
    "runtimes.manager",
    "runtimes.bundled",
]

CITED_PAGE_OPENER = "runtimes.tools.cited_pages.open_cited"
GOAL_STRATEGIES = {
    "team": "teams.goals.team_strategy.TeamStrategy",
    "manager": "runtimes.manager.strategy.Manager",
    "sub_agile": "runtimes.bundled.agile.SubAgile",
    "swarm": "runtimes.bundled.swarm.Swarm",
}

MIDDLEWARE = [
    "yaoyao.operations.probes.ProbeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "yaoyao.web.middleware.RefusalMiddleware",
    "yaoyao.web.bodies.BodyLimitMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "yaoyao.web.request_context.PreferencesMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

ROOT_URLCONF = "yaoyao.urls"
ASGI_APPLICATION = "yaoyao.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "yaoyao.web.templatetags",
                "teams.chat.templatetags",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "teams.chat.views.sidebar.context",
            ],
        },
    }
]
FORM_RENDERER = "yaoyao.web.forms.Renderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 0

# Pasted requirements are the longest text that is posted. In JSON, one byte can take six.
DATA_UPLOAD_MAX_MEMORY_SIZE = 6 * limits.max_requirements_bytes + limits.max_body_bytes

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["yaoyao.accounts.backends.ThrottledBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 3600
SOCIALACCOUNT_ADAPTER = "yaoyao.sso.provider.Adapter"

# Notifications

EMAIL_URL = env.str("YAOYAO_EMAIL_URL", default="").strip()
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = (
    env.str("YAOYAO_EMAIL_FROM", default="") or f"Yaoyao <yaoyao@{urlsplit(PUBLIC_URL).hostname or 'localhost'}>"
)
if EMAIL_URL:
    globals().update(_email := services.email(EMAIL_URL))
    if "@" in _email["EMAIL_HOST_USER"] and not env.str("YAOYAO_EMAIL_FROM", default=""):
        DEFAULT_FROM_EMAIL = f"Yaoyao <{_email['EMAIL_HOST_USER']}>"
NOTIFY_PRIVATE_HOSTS = [host.strip().lower() for host in env.list("YAOYAO_NOTIFY_PRIVATE_HOSTS", default=[])]

_log_format = env.str("YAOYAO_LOG_FORMAT", default="").lower() or "text"
_log_level = env.str("YAOYAO_LOG_LEVEL", default="").upper() or "WARNING"
if _log_format not in {"text", "json"} or _log_level not in {"DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"}:
    raise ImproperlyConfigured("YAOYAO_LOG_FORMAT is text or json. YAOYAO_LOG_LEVEL is debug, info, warning or error.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "yaoyao.core.logs.Text"}, "json": {"()": "yaoyao.core.logs.Json"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _log_format, "filters": ["tidy"]}},
    "filters": {"tidy": {"()": "yaoyao.core.logs.Tidy"}},
    # Below WARNING, libraries log each task and request, some with its content.
    "root": {"handlers": ["console"], "level": "WARNING" if _log_level in {"DEBUG", "INFO"} else _log_level},
    "loggers": {
        **{package: {"level": _log_level} for package in ("yaoyao", "artifacts", "teams", "runtimes")},
        # The pool logs each attempt to reconnect. The code that needs the connection reports the outage.
        "psycopg.pool": {"level": "ERROR"},
        # These libraries log a traceback, with the data sent, for each error of the peer. The turn reports the error to
        # people.
        **{library: {"level": "CRITICAL"} for library in ("a2a", "acp", "mcp", "uvicorn")},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        # pypdf logs every flaw in a PDF, even though it can still read the file.
        "pypdf": {"level": "CRITICAL"},
        # The page itself says what to set; a traceback for every stray request would bury real errors.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}

# Storage

DATABASES = {
    "default": services.postgres(DATABASE_URL) if DATABASE_URL else services.sqlite(DATA_DIR / datadir.DATABASE)
}
FILES = env.str("YAOYAO_FILES", default="") or str(DATA_DIR / datadir.FILES)
MEDIA_ROOT = Path(FILES).expanduser().resolve()
PACKAGE_INDEX = env.str("YAOYAO_PACKAGE_INDEX", "") or env.str("PIP_INDEX_URL", "") or "https://pypi.org/simple"
PROXY_GIVES_FAKE_ADDRESSES = env.bool("YAOYAO_PROXY_GIVES_FAKE_ADDRESSES", False)
PRIVATE_FOLDERS = [DATA_DIR] if "://" in FILES else [DATA_DIR, MEDIA_ROOT]
"""These folders are never exposed to a command or a program."""
STORAGES = {
    "default": services.file_storage(FILES),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# The cache, Channels and Celery. They hold only hints and counts, so Redis needs no persistence.

if SCALED_OUT:
    _redis, _redis_database = services.redis_options(REDIS_URL), urlsplit(REDIS_URL).path.strip("/") or "0"
    _cache = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL, "OPTIONS": _redis}
    # The other layer of this library closes idle sockets, and fails past 100 connections.
    _layer = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        # Redis pub/sub is shared by all its databases, and a restored copy has the same workspace ids.
        "CONFIG": {"hosts": [{"address": REDIS_URL, **_redis}], "prefix": f"yaoyao{_redis_database}"},
    }
    CELERY_BROKER_URL = REDIS_URL
    if REDIS_URL.startswith("rediss:"):
        # Unlike the other two Redis clients, Celery's would accept any certificate by default.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    # Leases replace redelivery, and the sweep replaces the sender's retries.
    CELERY_BROKER_TRANSPORT_OPTIONS = {**_redis, "ack_emulation": False, "max_retries": 0}
else:
    _cache = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}
    _layer = {"BACKEND": "yaoyao.events.layer.ThreadSafeLayer", "CONFIG": {"capacity": 100_000}}
    CELERY_BROKER_URL = "memory://localhost/"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.02}
CACHES, CHANNEL_LAYERS = {"default": _cache}, {"default": _layer}

CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "control"
CELERY_TASK_ROUTES = {"turns.run_next": {"queue": "turns"}}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_IMPORTS = [
    "runtimes.loop.tasks",
    "yaoyao.jobs.tasks",
    # These register the handlers of jobs.
    "artifacts.search.indexing",
    "teams.overview.indexing",
    "runtimes.loop.erasing",
    "teams.goals.actions.judging",
    "runtimes.manager.sync",
    "runtimes.bundled.sync",
    "runtimes.bundled.retention",
    "teams.routines.firing",
    "yaoyao.accounts.emails",
    "yaoyao.notifications.delivery",
    "yaoyao.webhooks.delivery",
    "yaoyao.operations.housekeeping",
]

# REST

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "yaoyao.web.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["yaoyao.web.parsers.BoundedJSONParser"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "yaoyao.web.pagination.Cursor",
    "DEFAULT_SCHEMA_CLASS": "yaoyao.web.schema.Schema",
    "EXCEPTION_HANDLER": "yaoyao.web.rest.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Yaoyao",
    "VERSION": "1",
    "DESCRIPTION": (
        "Read `snapshot`, then keep it current with `events` or the socket `/ws/v1/events?after=N`. "
        "Under Schemas, `KnownEvent` has the data of each type of event, and `SocketFrame` all that the socket sends."
    ),
    "POSTPROCESSING_HOOKS": [
        "yaoyao.web.event_schema.describe_events",
        "drf_spectacular.hooks.postprocess_schema_enums",
    ],
    "SCHEMA_PATH_PREFIX": "/api/(v1|agnet/user)",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "GoalStatus": "teams.goals.models.Goal.Status",
        "GoalModeEnum": "teams.goals.models.Goal.Mode",
        "GoalBodyModeEnum": "teams.goals.api.MODE_NAMES",
        "DimensionEnum": "teams.staffing.models.Group",
        "DeploymentStatus": "runtimes.manager.serializers.STATUSES",
        "AssignmentStatus": "teams.goals.models.Assignment.Status",
        "MessageStatus": "teams.models.Message.Status",
        "MessageKind": "teams.models.Message.Kind",
        "ApprovalStatus": "teams.models.Approval.Status",
        "ApprovalKind": "teams.models.Approval.Kind",
        "TeamKind": "teams.composition.suggestion.KINDS",
        "ClaimKind": "artifacts.tracing.serializers.KINDS",
        "ClaimStatus": "artifacts.tracing.serializers.STATUSES",
        "SourceKind": "artifacts.tracing.serializers.SOURCE_KINDS",
        "MemoryStatus": "teams.knowledge.models.Memory.Status",
        "NotificationKind": "yaoyao.notifications.models.Notification.Kind",
        "ChannelKind": "yaoyao.notifications.models.Channel.Kind",
        "WebhookDeliveryStatus": "yaoyao.webhooks.models.Delivery.Status",
        "RunStatus": "teams.routines.models.RUN_STATUSES",
        "TokenScope": "yaoyao.accounts.models.Token.Scope",
        "TurnKind": "teams.models.Turn.Kind",
        "ProfileKind": "yaoyao.agents.models.Profile.Kind",
    },
}

# pydantic-ai would otherwise print a banner and look for updates over the network.
os.environ["PYDANTIC_AI_NO_BANNER"] = os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
