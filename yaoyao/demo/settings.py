from yaoyao.settings import *  # noqa: F403

DEMO = True
ROOT_URLCONF = "yaoyao.demo.urls"
# Cookies ignore the port, so another name keeps a real server on the same machine signed in.
SESSION_COOKIE_NAME = "yaoyao_demo_session"
