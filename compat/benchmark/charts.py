"""The charts of the manual, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from xml.sax.saxutils import escape

WIDTH = 860
INK, RULE, MARK = "#1f2933", "#d5dae0", "#2f6f9f"


def picture(title: str, height: float, parts: Iterable[str]) -> str:
    """It has a background of its own, so that a dark page does not hide it."""
    size = f'viewBox="0 0 {WIDTH} {height:.0f}" width="{WIDTH}" height="{height:.0f}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    frame = [f"<title>{escape(title)}</title>", '<rect width="100%" height="100%" fill="#fff"/>']
    heading = f'<text x="12" y="24" font-size="15" font-weight="bold">{escape(title)}</text>'
    return "\n".join([head, *frame, heading, *parts, "</svg>", ""])


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{RULE}"/>'


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 30 else f"{ratio:.1f}x"


def ratio_bars(title: str, rows: Sequence[tuple[str, float]]) -> str:
    """One bar for each ratio, from 1, on a logarithmic scale."""
    left, top, step = 430, 44, 24
    decades = max(1, math.ceil(math.log10(max(ratio for _, ratio in rows))))
    bottom, decade_width = top + step * len(rows), (WIDTH - left - 50) / decades
    parts = []
    for decade in range(decades + 1):
        x = left + decade * decade_width
        parts += [rule(x, top, x, bottom), text(x, bottom + 18, f"{10**decade}x", "middle")]
    for number, (label, ratio) in enumerate(rows):
        y, width = top + step * number, max(0, decade_width * math.log10(ratio))
        bar = f'<rect x="{left}" y="{y + 4}" width="{width:.0f}" height="16" fill="{MARK}"/>'
        parts += [text(left - 8, y + 17, label, "end"), bar, text(left + width + 6, y + 17, times(ratio))]
    return picture(title, bottom + 30, parts)


def over_time(title: str, unit: str, points: Sequence[tuple[float, float]]) -> str:
    """Values by the second, on a scale from zero."""
    left, right, top, bottom = 80, WIDTH - 40, 44, 220
    last_s = max(second for second, _ in points)
    most = 100 * math.ceil(max(value for _, value in points) / 100)
    parts = []
    for quarter in range(5):
        x, y = left + (right - left) * quarter / 4, bottom - (bottom - top) * quarter / 4
        parts += [rule(left, y, right, y), text(left - 8, y + 4, f"{most * quarter / 4:.0f} {unit}", "end")]
        parts.append(text(x, bottom + 20, f"{last_s * quarter / 240:.0f} min", "middle"))
    line = " ".join(
        f"{left + (right - left) * second / last_s:.0f},{bottom - (bottom - top) * value / most:.1f}"
        for second, value in points
    )
    parts.append(f'<polyline points="{line}" fill="none" stroke="{MARK}" stroke-width="2"/>')
    return picture(title, bottom + 32, parts)
