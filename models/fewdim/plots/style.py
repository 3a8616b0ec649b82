"""The one look of every plot, and the way from a drawing to its bytes."""

import io
import threading
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine

from fewdim.errors import InputError
from fewdim.plots.kinds import MEDIA_TYPES
from fewdim.schema.cell import to_text

# Petroff's ten colours, which stay apart under every common colour blindness.
COLOURS = [
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
]
MARKERS = "osD^vP<X>p"
BLUE, AMBER, RED = COLOURS[:3]
INK, MUTED, FAINT, GRID = "#1f2933", "#5f6b7a", "#c9ced6", "#eceef1"
SHADES = LinearSegmentedColormap.from_list("shades", ["white", BLUE, "#0b2f55"])
SIGNED = LinearSegmentedColormap.from_list("signed", [RED, "white", "#1560a8"])

WIDTH, HEIGHT = 7.2, 3.9  # in inches, without the heading
_HEADING, _MARGIN = 0.62, 0.14

# For the scripts that DejaVu lacks. Only PNG depends on them: an SVG's viewer sets its text.
_FALLBACKS = {"Noto Sans CJK JP", "Noto Sans Devanagari", "Arial Unicode MS", "Microsoft YaHei"}
_INSTALLED = sorted(_FALLBACKS.intersection(fontManager.get_font_names()))

_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", *_INSTALLED, "sans-serif"],
    "font.sans-serif": ["Helvetica Neue", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "grid.color": GRID,
    "legend.frameon": False,
    "legend.markerscale": 1.2,
    "lines.linewidth": 1.7,
    "lines.markersize": 4.5,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "fewdim",
    **{f"{axis}tick.color": FAINT for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
}
# matplotlib keeps its settings in one place for all threads.
_LOCK = threading.Lock()


def picture(title: str, draw: Callable[[Figure], str], format: str) -> bytes:
    """`draw` fills the figure, and returns the line that goes under the title."""
    if format not in MEDIA_TYPES:
        raise InputError(f"A plot comes as {' or '.join(MEDIA_TYPES)}, not as {format!r}.")
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|.*does not support .* natively")
        layout = ConstrainedLayoutEngine()
        figure = Figure((WIDTH, HEIGHT), layout=layout)
        subtitle = draw(figure)
        body = figure.get_figheight()
        height = body + _HEADING
        figure.set_figheight(height)
        layout.set(rect=(0.01, 0.05 / height, 0.975, (body - 0.05) / height))
        inches = figure.dpi_scale_trans
        figure.text(_MARGIN, height - 0.28, title, size=11.5, weight="bold", transform=inches)
        figure.text(_MARGIN, height - 0.49, subtitle, color=MUTED, transform=inches)
        file = io.BytesIO()
        figure.savefig(file, format=format, metadata={"Title": title, "Date": None})
    return file.getvalue()


def panels(
    figure: Figure, count: int, columns: int, height: float, share: bool = False
) -> list[Axes]:
    """`count` axes in rows of `columns`, each row `height` inches tall."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure.set_figheight(rows * height + 0.5)
    grid = list(figure.subplots(rows, columns, squeeze=False, sharex=share).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def legend(axes: Axes, entries: Sequence[tuple[str, Artist]], title: str | None = None) -> None:
    """Beside the axes, where it hides nothing."""
    axes.legend(
        [artist for _, artist in entries],
        [name for name, _ in entries],
        title=title,
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
    )


def name_columns(axes: Axes, names: Sequence[str]) -> None:
    """Names a few of the many columns that lie along the horizontal axis."""
    ticks = np.linspace(0, len(names) - 1, 11).round().astype(int)[1::2].tolist()
    axes.set_xticks(ticks, [label(names[tick], 14) for tick in ticks])
    axes.set(xlabel="Column", xlim=(0, len(names) - 1))


def label(name: object, room: int = 26) -> str:
    """A user's name on one line of `room` letters. Names tend to differ at their ends, so a long
    one loses its middle."""
    text = "".join(c if c.isprintable() else " " for c in to_text(name))
    widths = [2 if unicodedata.east_asian_width(c) in "WF" else 1 + c.isupper() / 2 for c in text]
    if sum(widths) <= room:
        return text
    head, tail = (sum(w < room / 2 for w in accumulate(way)) for way in (widths, widths[::-1]))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def part_of(shown: int, total: int, things: str, which: str = "the first") -> str:
    """Such as "the first 6 of 40 components", or just "6 components"."""
    count = f"{total:,} {things if total != 1 else things.removesuffix('s')}"
    return count if shown >= total else f"{which} {shown:,} of {count}"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]
