"""The results as pictures."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, StrMethodFormatter

from benchmarks.reading import Figures

_OURS, _THEIRS = "#0b6e69", "#a9b2b8"
# Hybrid runs along one of the others for most of its length, so it is the wide one underneath.
_LINES = {
    "hybrid": {"color": _OURS, "linewidth": 6, "alpha": 0.45},
    "push": {"color": "#c2410c", "marker": "o"},
    "pull": {"color": "#3730a3", "marker": "s"},
}


def draw(results: Figures, folder: Path) -> None:
    for section, plot in (("pages", _pages), ("strategies", _strategies)):
        if section in results:
            figure = plot(results[section])
            for axes in figure.axes:
                axes.spines[["top", "right"]].set_visible(False)
            figure.savefig(folder / f"bench-{section}.png", dpi=100)


def _pages(pages: Figures) -> Figure:
    rates = {name: figures["pages_per_second"] for name, figures in pages.items()}
    names = sorted(rates, key=rates.__getitem__)
    figure = Figure((8, 2.4), layout="constrained")
    axes = figure.subplots()
    colours = [_OURS if name == "Fanline" else _THEIRS for name in names]
    bars = axes.barh(names, [rates[name] for name in names], color=colours)
    axes.bar_label(bars, fmt="{:,.0f}", padding=4)
    axes.margins(x=0.1)
    axes.set_xlabel("Warm pages of 20 posts a second, from one server process")
    return figure


def _strategies(strategies: Figures) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    writes, reads = figure.subplots(1, 2)
    writes.set(title="A worker's time for one post", yscale="log")
    reads.set(title="A follower's warm page, median")
    for axes, key in ((writes, "write_ms"), (reads, "read_ms")):
        for name, style in _LINES.items():
            points = strategies[name][key]
            axes.plot(list(map(int, points)), list(points.values()), label=name, **style)
        axes.set(xscale="log", xlabel="The author's followers", ylabel="ms")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    reads.set_ylim(bottom=0)
    writes.legend(frameon=False)
    return figure
