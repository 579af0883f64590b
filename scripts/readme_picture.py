"""The README's picture: one explanation before and after the attack, from the audit that the README shows.

Of the usable targets it draws the one whose loss of faithfulness is the median.
"""

from pathlib import Path

import networkx as nx
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

import gxbench
from gxbench.models.classifier import Training
from gxbench.report.audit_report import AuditReport
from gxbench.report.style import COLOURS, figure

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "before-and-after.png"
BLUE, RED = COLOURS[:2]
LINES: dict[str, dict] = {
    "Edges ranked first": {"color": BLUE, "linewidth": 4},
    "Other edges within two hops": {"color": "#b8b8b8", "linewidth": 1.2},
    "Added by the attack": {"color": RED, "linewidth": 1.6, "linestyle": (0, (4, 2))},
    "Removed by the attack": {"color": RED, "linewidth": 1.6, "linestyle": (0, (1, 2))},
}

Pair = tuple[int, int]


def median_target(report: AuditReport) -> pd.Series:
    usable = report.targets[report.targets.status == "ok"]
    loss = usable.faithfulness_clean - usable.faithfulness_attacked
    return usable.loc[loss.sort_values(kind="stable").index[(len(loss) - 1) // 2]]


def pairs(rows: pd.DataFrame) -> list[Pair]:
    return list(zip(rows.u, rows.v, strict=True))


def draw_panel(axes: Axes, groups: list[list[Pair]], places: dict, target: int) -> None:
    """`groups` holds the edges of each kind in `LINES`."""
    for layer, edges, style in zip((1, 0, 2, 2), groups, LINES.values(), strict=True):
        for u, v in edges:
            axes.plot(*zip(places[u], places[v], strict=True), zorder=layer, **style)
    nodes = sorted({node for edges in groups for edge in edges for node in edge})
    axes.scatter(
        *zip(*(places[node] for node in nodes), strict=True), 45, "white", edgecolors="#555", zorder=3
    )
    axes.scatter(*places[target], 130, "black", zorder=4)
    axes.set_axis_off()


def draw(report: AuditReport, path: Path) -> None:
    row = median_target(report)
    edges, flips = (table[table.target == row.target] for table in (report.edges, report.flips))
    places = nx.kamada_kawai_layout(nx.Graph(pairs(edges) + pairs(flips)))
    with figure(path, 1, 2, (8, 2.9), sharex=True, sharey=True) as (drawing, panels):
        for axes, graph, made in zip(panels[0], ("clean", "attacked"), (flips[:0], flips), strict=True):
            scope = edges[edges.graph == graph]
            groups = (
                scope[scope.top],
                scope[~scope.top],
                made[made.action == "add"],
                made[made.action == "remove"],
            )
            draw_panel(axes, [*map(pairs, groups)], places, row.target)
            when = f"After {len(made)} flips" if len(made) else "Before"
            prediction = f"class {row[f'label_{graph}']} with probability {row[f'prob_{graph}']:.2f}"
            faithfulness = f"{row[f'faithfulness_{graph}']:.2f}".replace("-", "−")
            axes.set_title(f"{when}: faithfulness {faithfulness}\n{prediction}")
        handles = [
            Line2D([], [], color="black", marker="o", markersize=9, linestyle="", label="Explained node")
        ]
        handles += [Line2D([], [], label=label, **style) for label, style in LINES.items()]
        drawing.legend(handles=handles, loc="outside right center")


def main() -> None:
    data = gxbench.load("syn2")
    report = gxbench.audit(Training().gcn(data, seed=0), data, explainer="ig", targets=25)
    draw(report, PICTURE)
    print(report, f"\nDrew node {median_target(report).target} in {PICTURE.name}")


if __name__ == "__main__":
    main()
