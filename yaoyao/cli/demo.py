import os
import tempfile
from collections.abc import Callable

import click

from yaoyao import server, services


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def demo(port: int) -> None:
    """Show a whole goal with no key: the real server on throwaway data, with a scripted model."""
    from yaoyao.demo import script
    from yaoyao.demo.endpoint import ScriptedEndpoint

    with tempfile.TemporaryDirectory(prefix="yaoyao-demo-") as folder, ScriptedEndpoint(script.answer) as endpoint:
        os.environ.update(services.EMBEDDED, YAOYAO_DATA_DIR=folder)
        with server.serving("yaoyao.demo.settings"):
            from yaoyao.demo.urls import furnish

            path = furnish(endpoint.url)

            def ready(url: str, stop: Callable[[], None]) -> None:
                click.echo("This is a demo: the model is a script, and the data is thrown away when you stop it.")
                click.echo(f"Open this link to watch a team deliver a memo:\n{url}{path}")

            server.serve("127.0.0.1", port, ready)
