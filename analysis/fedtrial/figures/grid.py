"""Lays out a figure's panels, labels and legend.

Sizes are worked out in inches: Matplotlib's layout engines take seconds over dozens of panels.
"""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from fedtrial.errors import InputError
from fedtrial.figures.canvas import LINE_INCHES, Figure, inches_wide, literal, shorten, styled

MAX_PANELS = 60
PAGE_INCHES = 7.0
RIGHT_INCHES = 0.2
BOTTOM_INCHES = 0.5
HANDLE_INCHES = 0.55  # a legend entry without its text


@dataclass(frozen=True)
class Frame:
    """All of a figure but what is inside its panels."""

    title: str
    caption: str
    x: str
    y: str = ""
    rows: Sequence[str] = ()  # names down the side in place of numbers, at y = 0, 1, ...
    legend: Mapping[str, Artist] = field(default_factory=dict)
    row_inches: float = 0  # the height for each of `rows`, if they need more than usual


def draw_grid(
    frame: Frame, titles: Sequence[str], draw: Callable[[Axes, int], None], columns: int = 0
) -> Figure:
    """Calls `draw` with each title's panel and its index."""
    if len(titles) > MAX_PANELS:
        raise InputError(f"a figure holds at most {MAX_PANELS} panels; use results.select")
    columns = columns or (len(titles) if len(titles) < 4 else 3 if len(titles) in (5, 6, 9) else 4)
    lines = math.ceil(len(titles) / columns)
    with styled():
        names = [shorten(name) for name in frame.rows]
        left = max(map(inches_wide, names)) + 0.15 if names else 0.7
        gap = 0.25 if names else 0.5  # between panels, for the numbers on an axis
        wide = min(3.2, max(1.2, (PAGE_INCHES - left - RIGHT_INCHES + gap) / columns - gap))
        row = max(frame.row_inches, 0.24 if len(names) < 10 else 0.17)
        high = max(0.5, row * len(names)) if names else 0.75 * wide
        headings = [_wrap(title, wide + gap - 0.2) for title in titles]
        step = 0.37 + LINE_INCHES * max(map(len, headings)) + high
        right = left + columns * (wide + gap) - gap
        figure = _with_legend(frame, right + RIGHT_INCHES, lines * step + 0.25, len(titles) == 1)
        width, height = figure.get_size_inches()
        for index, heading in enumerate(headings):
            line, column = divmod(index, columns)
            x, y = left + column * (wide + gap), BOTTOM_INCHES + (lines - 1 - line) * step
            axes = figure.add_axes((x / width, y / height, wide / width, high / height))
            axes.set_title(literal("\n".join(heading)))
            _prepare(axes, names, named=column == 0, ticks=4 if wide < 2 else 6)
            draw(axes, index)
        middle = BOTTOM_INCHES + ((lines - 1) * step + high) / 2
        figure.supxlabel(literal(frame.x), x=(left + right) / 2 / width, y=0.08 / height)
        figure.supylabel(literal(frame.y), x=0.05 / width, y=middle / height)
    return figure


def _with_legend(frame: Frame, width: float, height: float, is_one_panel: bool) -> Figure:
    """A figure with this much room at its lower left, and its legend above or beside that."""
    labels = [shorten(name) for name in frame.legend]
    entry = max(map(inches_wide, labels), default=0) + HANDLE_INCHES
    across = max(1, min(len(labels), int(width / entry)))
    beside = is_one_panel and len(labels) > 2 * across
    across = 1 if beside else across
    tall = math.ceil(len(labels) / across) * (LINE_INCHES + 0.035) + 0.1 * bool(labels)
    size = (width + entry, max(height, tall)) if beside else (max(width, entry), height + tall)
    figure = Figure(figsize=size)
    figure.title, figure.caption = frame.title, frame.caption
    if labels:
        # Matplotlib would drop a label that starts with an underscore, so texts are set afterwards.
        legend = figure.legend(
            frame.legend.values(),
            ["-"] * len(labels),
            loc="upper right" if beside else "upper center",
            ncols=across,
            columnspacing=1.2,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(literal(label))
    return figure


def _wrap(title: str, inches: float) -> list[str]:
    """Broken between swept keys, and before a bracket or at a space if one is still too wide."""
    lines: list[str] = []
    for part in shorten(title, 160).split(", "):
        if lines and inches_wide(f"{lines[-1]}, {part}") <= inches:
            lines[-1] += f", {part}"
        elif inches_wide(part) <= inches:
            lines.append(part)
        else:
            letters = int(len(part) * inches / inches_wide(part))
            lines += textwrap.wrap(part.replace("(", " (", 1), letters)
    return list(filter(None, lines))


def _prepare(axes: Axes, names: Sequence[str], named: bool, ticks: int) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    # Fixed, as the titles are, so that no tick is measured for the sake of an empty label.
    axes.xaxis.set_label_coords(0.5, 0)
    axes.yaxis.set_label_coords(0, 0.5)
    axes.grid(axis="x" if names else "both")
    if not names:
        axes.yaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
        return
    shown = names if named else []
    axes.set_yticks(range(len(shown)), [*map(literal, shown)], fontsize="medium")
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    stripes = [
        [(0, row - 0.5), (1, row - 0.5), (1, row + 0.5), (0, row + 0.5)]
        for row in range(1, len(names), 2)
    ]
    across = axes.get_yaxis_transform()
    axes.add_artist(PolyCollection(stripes, color="#f5f5f5", lw=0, zorder=0, transform=across))
