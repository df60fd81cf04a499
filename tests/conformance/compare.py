"""Runs each part of the suites natively and under detox, and compares them test by test."""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from suites import BUILD, PARTS, Outcomes, Part

HERE = Path(__file__).resolve().parent
RESULTS = BUILD / "conformance"
DETOX = Path(os.environ.get("DETOX", BUILD / "sandboxd/cli/detox"))
# Any rule on a path sends every path call through the slow lane.
PATH_RULE = '@path-any("/var/lib/detox-refused/*"):errno(EACCES)'
WHOLE = "(ran to its end)"


def run_isolated(command: list[str], folder: Path, log: Path, seconds: int) -> int | None:
    """Gives the exit status, or None if the command hung."""
    environment = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8", "DETOX_SYSLOG": f"{folder}/no-syslog"}
    environment |= {"HOME": str(folder), "TMPDIR": str(folder)}
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "65534:65534", folder], check=True)
    with log.open("w") as output:
        process = subprocess.Popen(
            [str(HERE / "isolate.sh"), "env", "--default-signal", *command],
            cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
        )  # fmt: skip
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run_part(part: Part, options: list[str] | None) -> Outcomes:
    """Runs a part under detox with these options, or natively for None."""
    log = RESULTS / f"{str(part).replace('/', '-')}.{'native' if options is None else 'detox'}.log"
    with tempfile.TemporaryDirectory(prefix="conf", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        command = part.prepare(folder)
        if options is not None:
            # A copy, since the unprivileged user may be unable to reach the checkout.
            command = [shutil.copy(DETOX, folder), *options, "-r", PATH_RULE, "--", *command]
        status = run_isolated(command, folder, log, part.seconds)
        outcomes = part.outcomes(folder, log.read_text(errors="replace"), -1 if status is None else status)
    return outcomes | {WHOLE: "pass" if outcomes and status is not None and status < 125 else "fail"}


def native_outcomes(part: Part, fresh: bool = False) -> Outcomes:
    """Cached for as long as the kernel, the priority, the suite and our way of running it stay the same."""
    version = subprocess.check_output(["dpkg-query", "-W", part.package, "libc6"], text=True)
    recipe = (HERE / "suites.py").read_text() + (HERE / "isolate.sh").read_text()
    key = hashlib.sha256(f"{part} {version} {os.uname().release} {os.nice(0)} {recipe}".encode()).hexdigest()[:16]
    cache = RESULTS / f"native-{key}.json"
    if not fresh and cache.exists():
        return dict(json.loads(cache.read_text()))
    outcomes = run_part(part, None)
    if outcomes[WHOLE] == "pass":
        cache.write_text(json.dumps(outcomes))
    return outcomes


def known_cause(test: str) -> str | None:
    lines = [line.split(None, 1) for line in (HERE / "known.txt").read_text().splitlines() if line[:1] not in "#"]
    return next((cause for pattern, cause in lines if fnmatchcase(test, pattern)), None)


@dataclass
class Comparison:
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def note(self, kind: str, text: str) -> None:
        self.counts[kind] += 1
        self.notes.append(f"  {kind}: {text}")


def compare(part: Part, options: list[str], retries: int) -> Comparison:
    """Some tests depend on timing. One that differs is run again on both sides, and is unsteady if they then meet."""
    natives, sandboxed = [native_outcomes(part)], [run_part(part, options)]

    def seen(runs: list[Outcomes], test: str) -> set[str]:
        return {run.get(test, "missing") for run in runs}

    def apart(test: str) -> bool:
        return not seen(natives, test) & seen(sandboxed, test)

    result = Comparison(Counter(outcome for test, outcome in natives[0].items() if test != WHOLE))
    if natives[0][WHOLE] != "pass":
        result.note("different", f"{part} does not run natively, so nothing was compared")
        return result
    differing = sorted(filter(apart, natives[0].keys() | sandboxed[0].keys()))
    while len(natives) <= retries and any(apart(test) and not known_cause(f"{part}:{test}") for test in differing):
        natives.append(native_outcomes(part, fresh=True))
        sandboxed.append(run_part(part, options))
    for test in differing:
        text = (
            f"{part}:{test}: {natives[0].get(test, 'missing')} natively, {sandboxed[0].get(test, 'missing')} in detox"
        )
        if cause := known_cause(f"{part}:{test}"):
            result.note("known", f"{text} ({cause})")
        else:
            result.note("different" if apart(test) else "unsteady", text)
    return result


def print_totals(totals: dict[str, Counter[str]]) -> None:
    print("\n| Suite | Tests | Pass natively | Known differences | Unsteady | Other differences |")
    print("|---|--:|--:|--:|--:|--:|")
    for suite, counts in totals.items():
        tests = counts["pass"] + counts["fail"] + counts["skip"]
        cells = [tests, *(counts[kind] for kind in ("pass", "known", "unsteady", "different"))]
        print(f"| {suite} | {' | '.join(f'{cell:,}' for cell in cells)} |")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PART", help="such as cpython/os or 'go/*'; default: all")
    parser.add_argument("--options", default="", help="more options for detox, such as --options='--rewrite trap'")
    parser.add_argument("--native", action="store_true", help="only fill the cache of native results")
    parser.add_argument("--retries", type=int, default=2, help="how often to run a part again after a difference")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not any(fnmatchcase(str(part), pattern) for part in PARTS):
            parser.error(f"no part matches {pattern}; the parts are {' '.join(map(str, PARTS))}")
    parts = [part for part in PARTS if any(fnmatchcase(str(part), pattern) for pattern in arguments.patterns or "*")]
    RESULTS.mkdir(parents=True, exist_ok=True)

    def work(part: Part) -> Comparison:
        if arguments.native:
            return Comparison(Counter(outcome for test, outcome in native_outcomes(part).items() if test != WHOLE))
        return compare(part, shlex.split(arguments.options), arguments.retries)

    totals: dict[str, Counter[str]] = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for part, result in zip(parts, pool.map(work, parts), strict=True):
            summary = ", ".join(f"{count} {kind}" for kind, count in sorted(result.counts.items()))
            more = [f"  and {len(result.notes) - 40} more"] if len(result.notes) > 40 else []
            print(f"{part}: {summary}", *result.notes[:40], *more, sep="\n", flush=True)
            totals.setdefault(part.suite, Counter()).update(result.counts)
    print_totals(totals)
    print(f"\nThe output of each run is in {RESULTS}.")
    return 1 if any(counts["different"] for counts in totals.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
