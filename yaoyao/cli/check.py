"""`yaoyao check`: trace a document's figures and quotations, with no server, no model and no key."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click
import django
from django.conf import settings

from yaoyao.cli.inputs import A_FILE
from yaoyao.core.errors import Refusal
from yaoyao.core.punctuation import without_full_stop

if TYPE_CHECKING:
    from artifacts.tracing.checking import Traced
    from artifacts.tracing.sources import Source


@click.command()
@click.argument("file", type=A_FILE)
@click.argument("more_sources", nargs=-1, metavar="")
@click.option("--source", "sources", multiple=True, required=True, metavar="FILE_OR_URL...", help="Give one or more.")
@click.option("--calculation", "calculations", multiple=True, metavar="EXPRESSION", help="Such as (120-95)/95.")
@click.option("--json", "as_json", is_flag=True, help="Print the claims as JSON.")
def check(
    file: Path, more_sources: tuple[str, ...], sources: tuple[str, ...], calculations: tuple[str, ...], as_json: bool
) -> None:
    """Trace each figure and quotation in FILE to a source. Exits with 0 only if all are traced."""
    settings.configure(USE_I18N=False, PROXY_GIVES_FAKE_ADDRESSES=False)
    django.setup()
    from artifacts.tracing.checking import check_on_disk
    from artifacts.tracing.serializers import TraceSerializer

    given = list(dict.fromkeys([*sources, *more_sources]))
    urls = [one for one in given if re.match(r"https?://", one, re.IGNORECASE)]
    paths = [A_FILE.convert(one, None, None) for one in given if one not in urls]
    # With `--source *`, the document would be a source for itself.
    files = [(str(path), Path(str(path))) for path in paths if not file.samefile(str(path))]
    found = check_on_disk((str(file), file), files, calculations, list(map(_page, urls)))
    if as_json:
        click.echo(json.dumps(TraceSerializer(found).data, ensure_ascii=False, indent=2))
    else:
        _report(found)
    sys.exit(0 if all(claim.status == "traced" for claim in found.claims) else 1)


def _page(url: str) -> "Source":
    """Fetches a page as a source. The user named the URL, so it is allowed to be on their private network."""
    from artifacts.tracing.files import page_source
    from artifacts.tracing.sources import Source
    from runtimes.web.fetching import fetch

    try:
        page = fetch(url, [urlsplit(url).netloc.rpartition("@")[2]])
    except (Refusal, ValueError) as refusal:
        return Source(
            url, "", "page", addresses=[url], problem=without_full_stop(refusal).removesuffix(". Do not cite it")
        )
    return page_source(page.urls, page.text)


def _report(found: "Traced") -> None:
    from artifacts.tracing.claims import Tally
    from yaoyao.core.text import one_line, visible

    for note in found.notes:
        click.echo(visible(note), err=True)
    for claim in found.claims:
        if claim.evidence:
            click.echo(
                click.style("traced    ", fg="green")
                + visible(f"{one_line(claim.text, 60)}  ←  {one_line(claim.evidence.describe(), 200)}")
            )
        else:
            click.echo(click.style("UNTRACED  ", fg="red", bold=True) + visible(claim.describe()))
            click.echo(visible(f"          in: {one_line(claim.sentence, 200)}"))
    click.echo(f"\n{Tally.of(found.claims)}." if found.claims else "It has no figure and no quotation to trace.")
    if any(claim.problem == "absent" and claim.kind == "figure" for claim in found.claims):
        click.echo("For a figure that was worked out, give its arithmetic with --calculation.", err=True)
