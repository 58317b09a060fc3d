"""A data set's statistics as one sheet of plots."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from stepgraph.data.stats import KINDS, TOP, Stats
from stepgraph.files import atomic

COLOURS = {"noun": "#0072b2", "verb": "#d55e00", "other": "#999999"}
_PLAIN = "#4c6a85"


def save_plots(stats: Stats, path: Path, *, overwrite: bool = False) -> None:
    # A category such as "$5 to $10" must not be read as a formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(13, 11), layout="constrained")
        top, bottom = figure.subfigures(2, 1, height_ratios=[2, 3], squeeze=False).flat
        _draw_procedures(stats, top.subplots(1, 4 if stats.categories else 2))
        texts = {name: words for name, words in stats.words.items() if words.kinds}
        columns = bottom.subplots(2, max(len(texts), 1), height_ratios=[6, 1], squeeze=False).T
        for (name, words), (frequent, parts) in zip(texts.items(), columns, strict=False):
            found = words.frequent()
            colours = [COLOURS[kind] for _, _, kind in found]
            _bars(frequent, f"Frequent words in {name}", [(word, count) for word, count, _ in found], colours)
            frequent.legend(handles=[Patch(color=COLOURS[kind], label=kind) for kind in KINDS], loc="lower right")
            shares = [(kind, round(100 * words.kinds[kind] / words.kinds.total())) for kind in KINDS]
            _bars(parts, f"Parts of speech in {name} (%)", shares, [COLOURS[kind] for kind in KINDS])
        with atomic(path, overwrite=overwrite) as draft:
            figure.savefig(draft, dpi=110)


def _draw_procedures(stats: Stats, axes: Sequence[Axes]) -> None:
    axes[0].bar(list(stats.lengths), list(stats.lengths.values()), color=_PLAIN)
    axes[0].set(title="Procedures by length", xlabel="steps")
    for axis in (axes[0].xaxis, axes[0].yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    _bars(axes[1], "Procedures by graph", stats.graphs.most_common())
    if categories := stats.categories.most_common(TOP):
        _bars(axes[2], "Procedures by category", categories)
        _bars(axes[3], "Subcategories", [(name, len(stats.subcategories[name])) for name, _ in categories])


def _bars(axes: Axes, title: str, rows: Sequence[tuple[str, int]], colours: Sequence[str] = (_PLAIN,)) -> None:
    bars = axes.barh(range(len(rows)), [count for _, count in rows], color=colours or None)
    axes.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [name[:24] for name, _ in rows])
    axes.set(title=title, xticks=[], xmargin=0.15, ylim=(max(len(rows), 3) - 0.4, -0.6))
    axes.spines["bottom"].set_visible(False)
