"""Draws the chart of `docs/performance.md` from the JSON files that `compare` writes.

python benches/chart.py CHART.svg RESULTS.json...
"""

import json
import sys
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

GROUP_HEIGHT = 0.8


def ratios(report: dict[str, Any]) -> dict[str, float]:
    """The fastest peer's time over isokern's, for each headline workload that has a peer."""
    rows = (row for row in report["rows"] if row["headline"] and row["peers"])
    return {row["workload"]: row["peers"][0][1] / row["ours"][0][1] for row in rows}


def label(report: dict[str, Any]) -> str:
    on_cpu = report["driver"].startswith("isokern-cpu")
    return f"{report['cores']} cores, {report['device'][5:-1]}" if on_cpu else str(report["device"])


def main(chart: str, *results: str) -> None:
    reports = [json.loads(Path(path).read_text()) for path in results]
    workloads = list({name: None for report in reports for name in ratios(report)})
    figure = Figure(figsize=(8, 1 + 0.5 * len(workloads)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="speed, as a multiple of the fastest peer's")
    height = GROUP_HEIGHT / len(reports)
    for index, report in enumerate(reports):
        found = ratios(report)
        places = [
            workloads.index(name) + (index + 0.5) * height - GROUP_HEIGHT / 2 for name in found
        ]
        lengths = [ratio - 1 for ratio in found.values()]
        bars = axes.barh(places, lengths, height, left=1, label=label(report))
        axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in found.values()], padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}×"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(range(len(workloads)), workloads)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    figure.legend(loc="outside upper center", ncols=len(reports), frameon=False)
    rcParams["svg.fonttype"] = "none"
    figure.savefig(chart, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
