from yaoyao.settings import *  # noqa: F403

DEMO = True
ROOT_URLCONF = "yaoyao.demo.urls"
# Cookies ignore the port, so a different name keeps the user signed in to a real server on the same machine.
SESSION_COOKIE_NAME = "yaoyao_demo_session"
