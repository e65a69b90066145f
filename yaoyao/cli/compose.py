"""`yaoyao compose`: the team for a requirements document."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import click
from django.conf import settings
from django.core.files import File
from django.db import connection

from yaoyao import startup
from yaoyao.cli.inputs import A_FILE, read_patterns
from yaoyao.core import datadir
from yaoyao.core.errors import Invalid


@click.command()
@click.argument("file", type=A_FILE)
@click.option("--patterns", type=A_FILE, help="Organisation patterns: a JSON list, or one pattern a line.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON on a terminal too.")
def compose(file: Path, patterns: Path | None, as_json: bool) -> None:
    """Classify the requirements in FILE (.md, .txt, .docx or .pdf), and compose a team."""
    from teams.composition import CompositionError
    from teams.composition.suggestion import SOFTWARE, suggest

    classifier = _servers_classifier()
    # This import needs Django's settings for the file readers, and they are only configured now.
    from teams.staffing import requirements

    with file.open("rb") as content:
        text = requirements.read(file.name, File(content))
    try:
        suggestion = suggest(text, read_patterns(patterns) if patterns else None, classifier=classifier)
    except CompositionError as error:
        raise Invalid(f"{patterns}: {error}") from None
    if as_json or not sys.stdout.isatty():
        result = {"classification": suggestion.classification, "composition": suggestion.composition}
        click.echo(json.dumps(result, ensure_ascii=False, indent=2))
    else:
        click.echo(_summary(suggestion.classification, suggestion.composition))
    if suggestion.kind != SOFTWARE:
        team = ", ".join(need["type"] for need in suggestion.agents)
        click.echo(f"This reads like {suggestion.kind}, not software. A team for that: {team}", err=True)


def _servers_classifier() -> Any:
    """Returns the classifier with the admins' keywords, if a server is installed.

    Otherwise it creates no data folder.
    """
    if not (os.environ.get("DATABASE_URL", "").strip() or (datadir.location() / datadir.DATABASE).exists()):
        settings.configure(USE_I18N=False)
        return None
    startup.load_django()
    from teams.staffing.models import Keyword
    from teams.staffing.proposals import classifier

    # Nothing is migrated, because in another project's shell DATABASE_URL points to that project's database.
    return classifier() if Keyword._meta.db_table in connection.introspection.table_names() else None


def _summary(classification: dict[str, Any], composition: dict[str, Any]) -> str:
    forced = ", forced by LOKI_COMPLEXITY" if classification["override"] else ""
    lines = [f"{classification['tier']} ({classification['confidence']:.0%} confidence{forced})"]
    for title, needs in [("Team", composition["agents"]), ("No room for", composition["uncovered"])]:
        lines += [f"\n{title}"] * bool(needs)
        lines += [f"  {need['type']:<16}{', '.join(need['evidence'])}".rstrip() for need in needs]
    if skipped := [hit["keyword"] for hit in classification["skipped"]]:
        lines.append(f"\nRuled out: {', '.join(skipped)}")
    return "\n".join(lines)
