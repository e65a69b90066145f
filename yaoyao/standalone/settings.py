import os

from yaoyao.settings import *  # noqa: F403

SERVED_RUNTIME = os.environ["YAOYAO_SERVED_RUNTIME"]
ROOT_URLCONF = "yaoyao.standalone.urls"
# This server uses no cookies and builds no links, so the host name by which the Manager reaches it does not matter.
ALLOWED_HOSTS = ["*"]
MIDDLEWARE = [
    "yaoyao.operations.probes.ProbeMiddleware",
    "yaoyao.web.middleware.RefusalMiddleware",
    "yaoyao.web.bodies.BodyLimitMiddleware",
    "allauth.account.middleware.AccountMiddleware",  # django-allauth refuses to load without it.
]
