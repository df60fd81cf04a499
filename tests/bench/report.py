"""The benchmark's results, as `--json` gives them, and as Markdown that also reads well on a terminal."""

import os
import re
from pathlib import Path
from typing import TypedDict

from chart import chart

DOCS = Path(__file__).resolve().parents[2] / "docs/running/performance.md"
BEGIN, END = "<!-- ./dev bench --update-docs writes from here -->", "<!-- to here -->"
JOBS_BEGIN = "<!-- ./dev bench --update-docs writes the jobs from here -->"
CHARTED = "faked", "getppid", "open", "start"


class Spread(TypedDict):
    """The median over the rounds, and its 95% confidence interval. Fewer than six rounds give only their range."""

    median: float
    low: float
    high: float


class SubjectResult(TypedDict):
    value: Spread
    ratio: Spread  # to the case's first subject


class CaseResult(TypedDict):
    title: str
    unit: str
    subjects: dict[str, SubjectResult]


class TargetResult(TypedDict):
    title: str
    figure: Spread | None
    most: float
    unit: str
    verdict: str


class Report(TypedDict):
    machine: str
    rounds: int
    cases: dict[str, CaseResult]
    targets: list[TargetResult]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernel = os.uname().release.split("-")[0]
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} CPUs, Linux {kernel}"


def number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if abs(value) >= 0.1 else 3}f}"


def with_spread(figure: Spread, unit: str) -> str:
    return f"{number(figure['median'])}{unit} ({number(figure['low'])} to {number(figure['high'])})"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def markdown(report: Report) -> str:
    targets = [["Target", "At most", "Measured", ""]]
    for target in report["targets"]:
        figure = with_spread(target["figure"], target["unit"]) if target["figure"] else ""
        targets.append([target["title"], f"{target['most']:,g}{target['unit']}", figure, target["verdict"]])
    figures = [["Case", "Subject", "Cost", "Ratio to the first"]]
    for name, case in report["cases"].items():
        for index, (subject, result) in enumerate(case["subjects"].items()):
            title, ratio = ("", with_spread(result["ratio"], "x")) if index else (f"{case['title']} (`{name}`)", "")
            figures.append([title, subject, f"{number(result['value']['median'])} {case['unit']}", ratio])
    brackets = "their 95% confidence intervals" if report["rounds"] >= 6 else "the ranges"
    heading = f"{report['machine']}. Medians of {report['rounds']} rounds, with {brackets}."
    return "\n\n".join([heading, table(figures), *([table(targets)] if report["targets"] else [])])


def jobs_table(report: Report) -> str:
    """A row for each real job, with each subject's multiple of the native time."""
    cases = [case for name, case in report["cases"].items() if name.startswith("job-")]
    subjects = list(dict.fromkeys(subject for case in cases for subject in case["subjects"]))[1:]
    rows = [["Job", "native", *subjects]]
    for case in cases:
        results = case["subjects"]
        ratios = [f"{number(results[each]['ratio']['median'])}x" if each in results else "" for each in subjects]
        rows.append([case["title"], f"{number(results['native']['value']['median'])} ms", *ratios])
    return table(rows)


def rewrite_between(begin: str, text: str) -> None:
    before, rest = DOCS.read_text().split(begin)
    DOCS.write_text(f"{before}{begin}\n\n{text}\n\n{END}{rest.split(END, 1)[1]}")


def update_docs(report: Report) -> None:
    rewrite_between(JOBS_BEGIN, jobs_table(report))
    rewrite_between(BEGIN, markdown(report))
    panels = {}
    for case in map(report["cases"].__getitem__, CHARTED):
        others = list(case["subjects"].items())[1:]
        panels[case["title"]] = {subject: result["ratio"]["median"] for subject, result in others}
    DOCS.with_suffix(".svg").write_text(chart(panels))
