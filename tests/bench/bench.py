"""Measures detox beside a native run and its peers. Rounds are interleaved, and ratios are taken within a round."""

import argparse
import json
import math
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from subprocess import PIPE

from cases import DETOX, TARGETS, Case, Catalogue
from report import CaseResult, Report, Spread, SubjectResult, TargetResult, machine, markdown, update_docs

NOT_APPLICABLE = 3  # the subject does not do to the call what the case is about

BURSTS = 4  # of load on each server in a round

Samples = dict[str, list[float]]  # by subject, one for each round


@contextmanager
def placed(case: Case) -> Iterator[None]:
    """Chooses the CPUs of the processes that are started meanwhile."""
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(everywhere)} if case.pinned else everywhere)
    try:
        yield
    finally:
        os.sched_setaffinity(0, everywhere)


def give_up(case: Case, subject: str, failure: str) -> None:
    """A failure of detox or of a native run ends the benchmark."""
    print(f"bench: {case.name}: no figure for {subject}: {failure}", file=sys.stderr)
    if subject in ("detox", "detox, full", next(iter(case.commands))):
        sys.exit(1)


def sample(case: Case, subject: str) -> list[float]:
    """Empty if the subject has no figure for this case."""
    try:
        with placed(case):
            result = subprocess.run(case.commands[subject], capture_output=True, text=True, timeout=case.patience)
        if result.returncode == 0:
            return [float(word) for word in result.stdout.split()]
        failure = "not applicable" if result.returncode == NOT_APPLICABLE else f"exit status {result.returncode}"
        failure = result.stderr.strip() or failure
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        failure = str(error)
    give_up(case, subject, failure)
    return []


def start_servers(case: Case, stack: ExitStack) -> Callable[[Case, str], list[float]]:
    """Gives a function that samples as sample() does, by one burst of load on a server that stays."""
    with placed(case):
        drivers = {
            subject: stack.enter_context(subprocess.Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0))
            for subject, command in case.commands.items()
        }

    def burst(case: Case, subject: str) -> list[float]:
        driver = drivers[subject]
        assert driver.stdin and driver.stdout
        with suppress(BrokenPipeError):
            driver.stdin.write(b"\n")
        values = [float(word) for word in driver.stdout.readline().split()]
        if not values:
            give_up(case, subject, "its server has failed")
        return values

    return burst


def measure(case: Case, rounds: int) -> dict[str, Samples]:
    """The samples of the case, and of its twin if it has one."""
    printed: dict[str, list[list[float]]] = {subject: [] for subject in case.commands}
    case.prepare()
    with ExitStack() as stack:
        take, turns = (start_servers(case, stack), BURSTS) if case.stays_alive else (sample, 1)
        for _ in range(rounds * turns):
            for subject in random.sample(list(printed), len(printed)):
                if values := take(case, subject):
                    printed[subject].append(values)
                else:
                    del printed[subject]
    return {
        each.name: {subject: [values[column] for values in lines] for subject, lines in printed.items()}
        for column, each in enumerate(case.with_twin())
    }


def spread(values: list[float]) -> Spread:
    """Each value lies below the true median by the toss of a coin, whatever the shape of the noise."""
    ordered, count = sorted(values), len(values)
    outside = 0
    while sum(math.comb(count, below) for below in range(outside + 2)) / 2**count <= 0.025:
        outside += 1
    return Spread(median=statistics.median(ordered), low=ordered[outside], high=ordered[-1 - outside])


def summarise(case: Case, samples: Samples) -> CaseResult:
    reference = next(iter(samples.values()))
    scale = {"ms": 1e6, "µs": 1e3}.get(case.unit, 1)
    subjects = {
        subject: SubjectResult(
            value=spread([value / scale for value in values]),
            ratio=spread([value / base for value, base in zip(values, reference, strict=True)]),
        )
        for subject, values in samples.items()
    }
    return CaseResult(title=case.title, unit=case.unit, subjects=subjects)


def judge(samples: dict[str, Samples]) -> list[TargetResult]:
    results = []
    for target in TARGETS:
        if target.case not in samples:
            continue
        figure = None
        if all(subject in samples[target.case] for subject in target.subjects):
            rounds = zip(*(samples[target.case][subject] for subject in target.subjects), strict=True)
            figure = spread([target.figure(list(values)) for values in rounds])
        verdict = "not measured" if figure is None else "met" if figure["median"] <= target.most else "missed"
        if figure and figure["low"] <= target.most < figure["high"]:
            verdict = f"unclear, median {verdict}"
        if figure and target.unit == "x" and figure["median"] < 0:
            verdict = "lost in noise"
        results.append(
            TargetResult(title=target.title, figure=figure, most=target.most, unit=target.unit, verdict=verdict)
        )
    return results


def against_baseline(case: Case, baseline: str) -> list[Case]:
    """A case for each of its subjects that runs detox, in which the same command with another build comes first."""
    return [
        replace(
            case,
            name=f"{case.name}: {subject}",
            commands={"baseline": [baseline if word == DETOX else word for word in command], "detox": command},
        )
        for subject, command in case.commands.items()
        if DETOX in command
    ]


def peer(text: str) -> tuple[str, list[str]]:
    name, _, command = text.partition("=")
    if not name or not command.strip() or name in ("native", "detox"):
        raise argparse.ArgumentTypeError("expected NAME=COMMAND, with a name of its own")
    return name, shlex.split(command)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="CASE", help="such as open or 'faked*'; default: all")
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--copies", type=int, default=12, help="of the headers, in the tree that the jobs work on")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--peer", type=peer, action="append", default=[], metavar="NAME=COMMAND",
                        help="another sandbox; the measured program is appended to COMMAND")  # fmt: skip
    parser.add_argument("--baseline", metavar="DETOX", help="compare with this other build of detox, and nothing else")
    parser.add_argument("--options", default="", help="more options for detox, such as --options='--rewrite trap'")
    parser.add_argument("--update-docs", action="store_true", help="write the tables into docs/running/performance.md")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("a spread needs two rounds or more")
    if arguments.update_docs and (arguments.patterns or arguments.baseline):
        parser.error("--update-docs needs every case, and no baseline")

    with tempfile.TemporaryDirectory(prefix="bench") as name:
        folder = Path(name)
        os.environ["DETOX_SYSLOG"] = str(folder / "no-syslog")
        os.environ["XDG_CACHE_HOME"] = name
        cases = Catalogue(folder, shlex.split(arguments.options), dict(arguments.peer), arguments.copies).cases()
        for pattern in arguments.patterns:
            if not any(fnmatchcase(case.name, pattern) for case in cases):
                parser.error(f"no case matches {pattern}; the cases are {' '.join(case.name for case in cases)}")
        cases = [case for case in cases if any(fnmatchcase(case.name, each) for each in arguments.patterns or "*")]
        if arguments.baseline:
            cases = [each for case in cases for each in against_baseline(case, os.path.abspath(arguments.baseline))]
        samples: dict[str, Samples] = {}
        for case in cases:
            samples |= measure(case, arguments.rounds)

    results = {each.name: summarise(each, samples[each.name]) for case in cases for each in case.with_twin()}
    report = Report(machine=machine(), rounds=arguments.rounds, cases=results, targets=judge(samples))
    print(json.dumps(report, indent=1) if arguments.json else markdown(report))
    if arguments.update_docs:
        update_docs(report)


if __name__ == "__main__":
    main()
