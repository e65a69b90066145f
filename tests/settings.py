import atexit
import os
import shutil
import tempfile

# Nothing of the developer's own set-up may reach a test, or a server that a test starts.
for name in [name for name in os.environ if name.startswith("YAOYAO_") and not name.startswith("YAOYAO_LIVE_")]:
    del os.environ[name]
for name in [name for name in os.environ if name.startswith(("LOKI_", "SUB_RUNTIME_", "SWARM_RUNTIME_"))]:
    del os.environ[name]
os.environ["YAOYAO_DATA_DIR"] = tempfile.mkdtemp(prefix="yaoyao-tests-")
# Tests poll far more often than any client should.
os.environ["YAOYAO_MAX_REQUESTS_PER_MINUTE"] = "1000000"
atexit.register(shutil.rmtree, os.environ["YAOYAO_DATA_DIR"], ignore_errors=True)

from yaoyao.settings import *  # noqa: E402, F403
from yaoyao.settings import DATA_DIR, DATABASES, MIDDLEWARE  # noqa: E402

# A file, so that threads share it as they do in the server.
DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Only the servers that tests start are killed, or asked for static files. Here, both would only cost time.
DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
MIDDLEWARE.remove("servestatic.middleware.ServeStaticMiddleware")
