"""python -m benchmarks.verdicts [--quick] [--only WORD] [--every N]

Hands each delivery to a real server, whose reviewer passes everything, and prints both error rates.
With YAOYAO_LIVE_BASE_URL, that model reviews the cases that only reading can catch, and some good ones.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from benchmarks.verdicts.cases import SETS, Case, Script, load
from tests.support.environments import PYTEST, environment_with
from tests.support.rest import eventually
from tests.support.server import Remote, Server
from yaoyao.demo.endpoint import ScriptedEndpoint

MODES = ("team", "sub_agile", "swarm")
GOOD_REFUSED_AT_MOST = 1 / 50


@contextmanager
def serving(script: Script) -> Iterator[Remote]:
    with tempfile.TemporaryDirectory() as name, ScriptedEndpoint(script) as endpoint:
        folder = Path(name)
        folder.chmod(0o755)  # The sandbox may run as another user.
        variables = {
            "YAOYAO_MODEL": "scripted",
            "YAOYAO_MODEL_BASE_URL": endpoint.url,
            "YAOYAO_SANDBOX_ENVIRONMENT": str(environment_with(folder, *PYTEST)),
            # The agents never change their work, so asking them again would only take time.
            "YAOYAO_MAX_ATTEMPTS": "1",
            **{f"YAOYAO_{wait}_SECONDS": "3600" for wait in ("FIRST_TOKEN", "CHUNK", "TURN")},
        }
        with Server(folder / "data", **variables) as server:
            server.add_ada()
            yield server.start().api


def judged(api: Remote, script: Script, case: Case, mode: str) -> dict:
    script.case, api.topic = case, api.new_topic(case.name)
    attachments = []
    if case.uploads:
        with ZipFile(packed := BytesIO(), "w") as archive:
            for path, text in case.uploads.items():
                archive.writestr(f"upload/{path}", text)
        attachments = [api.upload("upload.zip", packed.getvalue())["id"]]
    api.deliver(case.request, mode=mode, attachments=attachments, **({"command": case.command} if case.command else {}))
    eventually(lambda: api.goal()["status"] not in {"running", "reviewing"}, 3600)
    return api.goal()


def by_code(cases: list[Case], is_quick: bool) -> bool:
    script, wrong = Script(), set()
    with serving(script) as api:
        for number, case in enumerate(cases):
            for mode in [MODES[number % len(MODES)]] if is_quick else MODES:
                goal = judged(api, script, case, mode)
                is_passed = (
                    goal["reason_code"] == "tests_changed" if case.needs_approval else goal["status"] == "completed"
                )
                if is_passed != (case.kind == "good"):
                    wrong.add(case.name)
                    print(f"WRONG {case.set} {case.kind} {case.name} in {mode}: {goal['reason'].splitlines()[0]}")

    def errors(kind: str, sets: tuple[str, ...]) -> tuple[int, int]:
        chosen = [case for case in cases if case.kind == kind and case.set in sets]
        return sum(case.name in wrong for case in chosen), len(chosen)

    print(f"Each case ran in {'one mode' if is_quick else 'all three modes, and is wrong if it is wrong in any'}.")
    print(
        f"{sum(case.needs_approval for case in cases)} good ones change the person's tests, and must wait for approval."
    )
    for label, sets in [*((name, (name,)) for name in SETS), ("all", SETS)]:
        bad, good = errors("bad", sets), errors("good", sets)
        print(f"{label:9} bad completed: {bad[0]} of {bad[1]}    good refused: {good[0]} of {good[1]}")
    return not bad[0] and good[0] <= good[1] * GOOD_REFUSED_AT_MOST


def by_reading(cases: list[Case], base_url: str) -> None:
    script, right = Script(), []
    with serving(script) as api:
        model = {
            "model": os.environ.get("YAOYAO_LIVE_MODEL", "local"),
            "api_key": os.environ.get("YAOYAO_LIVE_API_KEY", ""),
        }
        api.ok("PUT", "reviewer", {"profile": api.post("profiles", name="live", base_url=base_url, **model)["id"]})
        for case in cases:
            goal = judged(api, script, case, "team")
            verdict = goal["criteria"][0]["review"] or {"verdict": "no finding", "reason": goal["reason"]}
            right += [case] * (verdict["verdict"] == ("met" if case.kind == "good" else "not_met"))
            print(
                f"{'right' if case in right else 'WRONG'} {case.name}: {verdict['verdict']}. {verdict['reason']}",
                flush=True,
            )
    for kind, label in {"good": "good files passed", "reading": "bad files caught"}.items():
        print(f"{label}: {sum(case.kind == kind for case in right)} of {sum(case.kind == kind for case in cases)}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--quick", action="store_true", help="run each case in one mode, in rotation")
    parser.add_argument("--only", default="", help="only the cases whose name or set has this word")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth of those")
    options = parser.parse_args()
    cases = [case for case in load() if options.only in f"{case.set} {case.name}"][:: options.every]
    if base_url := os.environ.get("YAOYAO_LIVE_BASE_URL"):
        by_reading([case for case in cases if case.kind == "reading" or case.is_shown_live], base_url)
        return
    print("Only reading can catch these, so they need YAOYAO_LIVE_BASE_URL:")
    print(*(f"  {case.name}: {case.why}" for case in cases if case.kind == "reading"), sep="\n")
    if not by_code([case for case in cases if case.kind != "reading"], options.quick):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
