"""`yaoyao`, which reaches only itself and the test's model, and starts no program but its own child for slow work."""

import os
import sys
from urllib.parse import urlsplit

from django.conf import settings

ALARM = "Left the fence:"


def fence(event, arguments):
    match event, arguments:
        case "socket.connect", (_, (host, port, *_)):
            ours = [urlsplit(url).port for url in (settings.OWN_URL, os.environ["YAOYAO_MODEL_BASE_URL"])]
            is_ours = host == "127.0.0.1" and port in ours
        case "socket.getaddrinfo", (host, *_):
            is_ours = host in {"127.0.0.1", b"127.0.0.1"}
        case "subprocess.Popen", (_, line, *_):
            is_ours = line == [sys.executable, "-P", "-m", "yaoyao.process.isolation"]
        case (("socket.connect" | "os.system" | "os.exec"), _):
            is_ours = False
        case _:
            return
    if not is_ours:
        print(ALARM, event, arguments[:2], file=sys.stderr, flush=True)
        raise PermissionError(ALARM)


if __name__ == "__main__":
    from yaoyao.cli import main

    sys.addaudithook(fence)
    main()
