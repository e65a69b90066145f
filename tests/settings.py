import atexit
import os
import shutil
import tempfile

# Nothing of the developer's own set-up may reach a test, or a server that a test starts.
for name in list(os.environ):
    is_ours = name.startswith(
        ("YAOYAO_", "LOKI_", "SUB_RUNTIME_", "SWARM_RUNTIME_", "DATABASE_URL", "REDIS_URL", "AWS_")
    )
    if is_ours and not name.startswith("YAOYAO_LIVE_"):
        del os.environ[name]
os.environ["YAOYAO_DATA_DIR"] = tempfile.mkdtemp(prefix="yaoyao-tests-")
# Tests poll far more often than any client should.
os.environ["YAOYAO_MAX_REQUESTS_PER_MINUTE"] = "1000000"
atexit.register(shutil.rmtree, os.environ["YAOYAO_DATA_DIR"], ignore_errors=True)

from yaoyao import services  # noqa: E402
from yaoyao.settings import *  # noqa: E402, F403
from yaoyao.settings import DATA_DIR, DATABASES, MEDIA_ROOT  # noqa: E402

if url := os.environ.get("TEST_DATABASE_URL"):
    DATABASES["default"] = services.postgres(url)
else:
    # A file, so that threads share it as they do in the server.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    # Only the servers that tests start are killed. Here, it would only cost time.
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MEDIA_ROOT.mkdir()
