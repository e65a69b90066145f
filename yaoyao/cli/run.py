"""`yaoyao run`: one goal from the terminal."""

import json
import os
import shlex
import shutil
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import click

from yaoyao.cli import instance
from yaoyao.cli.inputs import A_FILE, read_criteria
from yaoyao.core import datadir

A_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("request", default="")
@click.option("--file", "files", multiple=True, type=A_PATH, help="Attach a file, or import a folder. May be repeated.")
@click.option("--criteria", type=A_FILE, help="Acceptance criteria: a JSON list, or one sentence a line.")
@click.option("--expects", type=click.Choice(["any", "code"]), help="With code, a patch must be delivered.")
@click.option("--command", help="A command that must succeed in the sandbox, such as the tests.")
@click.option("--no-review", is_flag=True, help="Rely on your checks alone. Each of your criteria must have one.")
@click.option("--max-tokens", type=click.IntRange(1), help="The budget in tokens.")
@click.option("--max-cost", type=float, metavar="USD", help="The budget in US dollars.")
@click.option("--mode", help="Who executes the goal: team (the default), sub_agile or swarm.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Folder for the files [yaoyao-ID].")
@click.option("--json", "as_json", is_flag=True, help="Print the goal as JSON.")
@click.option("--server", metavar="URL", help="Use this server, with the token in YAOYAO_TOKEN.")
@click.option("--resume", type=click.UUID, metavar="ID", help="Go on with a run. REQUEST is an answer or a change.")
def run(
    request: str,
    files: tuple[Path, ...],
    criteria: Path | None,
    expects: str | None,
    command: str | None,
    no_review: bool,
    max_tokens: int | None,
    max_cost: float | None,
    mode: str | None,
    out: Path | None,
    as_json: bool,
    server: str | None,
    resume: uuid.UUID | None,
) -> None:
    """Have the starter team deliver REQUEST, and save the files. Exits with 0 only if the goal is completed."""
    from yaoyao.cli.client import Client
    from yaoyao.cli.job import Job

    if not request.strip() and (not resume or files or criteria or expects or command):
        raise click.UsageError("Say what to deliver.")
    if server and not os.environ.get("YAOYAO_TOKEN"):
        raise click.UsageError("--server needs YAOYAO_TOKEN. Make one with `yaoyao token NAME` on the server.")
    if server and os.environ.get("YAOYAO_REVIEW_MODEL"):
        click.echo(
            "YAOYAO_REVIEW_MODEL does not apply with --server: the workspace's own reviewer reads the work.", err=True
        )
    if len({file.name for file in files}) < len(files):
        raise click.UsageError("Two attachments have the same name. Rename one.")
    budget = {
        part: str(most) for part, most in {"tokens": max_tokens, "cost_usd": max_cost}.items() if most is not None
    }
    terms = {"criteria": criteria and read_criteria(criteria), "expects": expects, "command": command, "budget": budget}
    fields: dict[str, object] = {name: value for name, value in {**terms, "mode": mode}.items() if value}
    fields |= {"review": False} if no_review else {}
    run_id = str(resume or uuid.uuid4())
    folder = None if server else datadir.location() / "runs" / run_id
    if folder and resume and not folder.is_dir():
        raise click.UsageError(f"There is no kept run {run_id} in {folder.parent}.")

    job = None
    try:
        with ExitStack() as stack:
            if folder:
                url, token = stack.enter_context(instance.started(folder, instance.chosen_models()))
                job = Job(Client(url, token, is_private=True))
            else:
                job = Job(Client(server or "", os.environ["YAOYAO_TOKEN"].strip()))
            if resume:
                job.resume(None if folder else run_id, request, files, fields)
            else:
                job.start(request, files, fields)
            job.see_through(out or Path(f"yaoyao-{run_id[:8]}"))
    except KeyboardInterrupt:
        if not (job and job.goal):
            raise
    finally:
        goal = job.goal if job else {}
        is_done = bool(job and job.is_delivered)
        if folder and (is_done or not (goal or resume)):
            shutil.rmtree(folder, ignore_errors=True)
        again = None
        if goal and not is_done:
            where = ["--resume", goal["id"], "--server", server] if server else ["--resume", run_id]
            program = [sys.executable, "-m", "yaoyao"] if sys.argv[0].endswith("__main__.py") else sys.argv[:1]
            again = shlex.join([*program, "run", *where, *(["--out", str(out)] if out else [])])
            hint = f"To go on (an answer or a change may follow as the last argument):\n  {again}"
            click.get_current_context().call_on_close(lambda: click.echo(hint, err=True))

    if as_json:
        click.echo(
            json.dumps({**goal, "saved": [str(path) for path in job.saved], "resume": again}, ensure_ascii=False)
        )
    else:
        click.echo(job.report())
    raise SystemExit(0 if is_done else 1)
