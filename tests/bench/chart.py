"""The chart of docs/running/performance.md: what each subject costs, as a multiple of the native run."""

import math
from xml.sax.saxutils import escape

Panels = dict[str, dict[str, float]]  # by title, the ratio of each subject

LEFT, WIDTH, ROW = 150, 560, 18
LOWEST, HIGHEST = -3, 2  # powers of ten


def position(ratio: float) -> float:
    return LEFT + WIDTH * (min(max(math.log10(ratio), LOWEST), HIGHEST) - LOWEST) / (HIGHEST - LOWEST)


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(y: int, subject: str, ratio: float) -> list[str]:
    start, end = sorted((position(1), position(ratio)))
    colour = "#0b6e4f" if subject.startswith("detox") else "#a0a8b0"
    return [
        text(LEFT - 8, y, subject, 'text-anchor="end"'),
        f'<rect x="{start:.0f}" y="{y - 11}" width="{max(end - start, 1):.0f}" height="13" fill="{colour}"/>',
        text(end + 5, y, f"{ratio:.3g}x"),
    ]


def chart(panels: Panels) -> str:
    parts, y = [], 30
    for title, ratios in panels.items():
        y += ROW + 8
        parts.append(text(8, y, title.replace("`", ""), 'font-weight="bold"'))
        for subject, ratio in sorted(ratios.items(), key=lambda item: item[1]):
            y += ROW
            parts += bar(y, subject, ratio)
    axis = []
    for power in range(LOWEST, HIGHEST + 1):
        x = position(10.0**power)
        axis.append(f'<path d="M{x:.0f} 30V{y + 8}" stroke="{"#444" if power == 0 else "#e2e2e2"}"/>')
        axis.append(text(x, 22, "native" if power == 0 else f"{10.0**power:g}x", 'text-anchor="middle"'))
    size = f'width="{LEFT + WIDTH + 60}" height="{y + 16}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *axis, *parts, "</svg>\n"])
