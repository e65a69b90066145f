"""The setup that Hermes Agent needs, and the ways in which it departs from the protocol."""

import json
from pathlib import Path

from acp.schema import Implementation
from django.utils.translation import gettext as _
from packaging.version import InvalidVersion, Version

from runtimes.backends.base import Misconfigured

NAME = "hermes-agent"
OLDEST = Version("0.19")
INSTALL = "uv tool install 'hermes-agent[acp,mcp]'"


def prepare(home: Path, model: str) -> None:
    """Write Hermes's configuration. Its defaults would download things, and make model calls of their own."""
    settings = {
        "model": {
            "provider": "custom",
            "default": model,
            "base_url": "${OPENAI_BASE_URL}",
            "api_key": "${OPENAI_API_KEY}",
            "context_length": 128_000,
        },
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "lsp": {"enabled": False},
        "curator": {"enabled": False},
        "approvals": {"mode": "manual"},
        "auxiliary": {"title_generation": {"enabled": False}},
        "tools": {"tool_search": {"enabled": "off"}},
    }
    # The program may have left a link under this name. JSON is YAML too.
    (home / "config.yaml").unlink(missing_ok=True)
    with (home / "config.yaml").open("x") as file:
        json.dump(settings, file)


def expect_recent(program: Implementation | None) -> None:
    if not (program and program.name == NAME):
        raise Misconfigured(
            _("This command starts an ACP agent, but not Hermes. Choose “Another ACP agent”."), "preset"
        )
    try:
        is_recent = Version(program.version) >= OLDEST
    except InvalidVersion:
        is_recent = False
    if not is_recent:
        message = _("Hermes {version} is too old: Yaoyao needs {oldest} or later. Install it with: {install}")
        raise Misconfigured(message.format(version=program.version[:20], oldest=OLDEST, install=INSTALL), "command")


def how_to_install() -> str:
    return _("Hermes {oldest} or later is installed with: {install}").format(oldest=OLDEST, install=INSTALL)
