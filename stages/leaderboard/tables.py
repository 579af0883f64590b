"""The leaderboard's tables, in Markdown."""

from collections.abc import Iterable, Sequence

import pandas as pd

from stages.leaderboard.intervals import Estimate, estimate
from stages.leaderboard.results import CLEAN, LONGER, OVERALL, ROBUST, Results
from stages.leaderboard.settings import CERTIFICATES, models_path

MODELS = {
    "gcn": "GCN",
    "gat": "GAT",
    "sage": "GraphSAGE",
    "gae": "Graph autoencoder",
    "hgt": "HGT",
    "gine": "GINE",
}
MEASURES = {
    ROBUST: "Robust faithfulness",
    CLEAN: "Clean faithfulness",
    "robust_fidelity": "Robust Fidelity",
    "cosine_shared": "Shared cosine",
    "auroc": "Truth AUROC",
}
EFFORTS = {"default": "default", "reduced": "fewer queries", "random": "random edits"}
_ROUNDING = 1e-3


def number(value: float, digits: int = 2, sign: str = "") -> str:
    return "–" if pd.isna(value) else f"{round(value, digits) + 0:{sign}.{digits}f}".replace("-", "−")


def with_margin(figure: Estimate, digits: int = 2, sign: str = "") -> str:
    margin = "" if pd.isna(figure.margin) else f" ± {number(figure.margin, digits)}"
    return number(figure.mean, digits, sign) + margin


def robust(results: Results, entry: str, task: str = OVERALL) -> str:
    return "≤ " * results.is_bound(entry, task) + with_margin(results.figure(entry, ROBUST, task))


def names(entries: Iterable[str]) -> str:
    quoted = [f"`{entry}`" for entry in entries]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]])) or "none"


def markdown(header: Sequence[str], lines: Iterable[Sequence[object]], texts: int = 1) -> str:
    """The first `texts` columns are aligned left."""
    rule = ["---"] * texts + ["--:"] * (len(header) - texts)
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in (header, rule, *lines))


def standings(results: Results, task: str = OVERALL, *, compact: bool = False) -> str:
    """`compact` leaves out the margins of the measures that do not rank."""
    lines = []
    for entry, rank in results.ranks(task).items():
        label = f"`{entry}`" + " (model-free)" * (entry in results.settings.model_free)
        if missing := len(results.tasks(task)) - len(results.tasks(task, entry)):
            label += f" (misses {missing} of {len(results.tasks(task))} tasks)"
        line = [
            rank or "–",
            label,
            f"**{robust(results, entry, task)}**" if rank else robust(results, entry, task),
        ]
        for metric in list(MEASURES)[1:]:
            figure, digits = results.figure(entry, metric, task), 3 if metric == "robust_fidelity" else 2
            line.append(number(figure.mean, digits) if compact else with_margin(figure, digits))
            efforts = {results.effort(entry, name) for name in results.tasks(task, entry)}
            if metric == "cosine_shared" and "random" in efforts:
                line[-1] = f"{line[-1]} †"
        cost = results.evaluations(entry, task)
        line.append("–" if pd.isna(cost) else f"{cost:,.0f}")
        if task != OVERALL:
            line += [EFFORTS[results.effort(entry, task)], (results.cells[entry, task].status != "ok").sum()]
        lines.append(line)
    further = [] if task == OVERALL else ["Attack", "Unexplained"]
    return markdown(["Rank", "Explainer", *MEASURES.values(), "Evaluations", *further], lines, 2)


def refusals(results: Results, task: str) -> list[str]:
    rows = results.rows[(results.rows.effort == "none") & (results.rows.task == task)]
    return [f"`{row.explainer}` did not run: {row.status}." for row in rows.itertuples()]


def models(results: Results) -> str:
    lines = []
    for name, task in results.settings.tasks.items():
        table, ran = pd.read_csv(models_path(name)), results.rows[results.rows.task == name]
        attack = f"`{'analogue' if task.of_molecules else 'mislead'}`, budget {ran.budget.max():.0f}"
        scores = f"{table.metric[0]} {', '.join(number(score, 3) for score in table.score)}"
        lines.append([f"[{name}](#{name})", MODELS[task.model], attack, scores, table.passed_over[0]])
    return markdown(
        ["Task", "Model", "Threat model", "Held-out score of each model", "Passed over"], lines, 4
    )


def recommendations(results: Results) -> str:
    lines, mark = [], results.settings.effort.pass_mark
    for task in results.settings.tasks:
        ranks = results.ranks(task)
        first = [entry for entry, rank in ranks.items() if rank == 1]
        passing = [
            entry for entry, rank in ranks.items() if rank and results.figure(entry, ROBUST, task).low >= mark
        ]
        cheapest = sorted(passing, key=lambda entry: results.evaluations(entry, task))[:1]
        leaders = []
        for metric in ("robust_fidelity", "auroc"):
            means = pd.Series({entry: results.figure(entry, metric, task).mean for entry in ranks}).dropna()
            leaders.append(names([means.idxmax()]) if len(means) else "–")
        best = f"{names(first)} ({robust(results, first[0], task)})" if first else "none passes when clean"
        lines.append([task, best, names(passing), names(cheapest), *leaders])
    header = ["Task", "Ranked first", "Clearly above the pass mark", "The cheapest of those"]
    return markdown([*header, "Highest Robust Fidelity", "Highest truth AUROC"], lines, 6)


def convergence(results: Results) -> str:
    lines = []
    for entry in results.ranks():
        tasks = [
            task for task in results.tasks(OVERALL, entry) if results.cells[entry, task][LONGER].notna().any()
        ]
        longer = [results.values(entry, task, LONGER) for task in tasks]
        changes = [
            each - results.values(entry, task, ROBUST) for task, each in zip(tasks, longer, strict=True)
        ]
        if tasks:
            by_task = pd.Series([estimate([each]).mean for each in changes], tasks)
            after, change, worst = estimate(longer).mean, estimate(changes), by_task.abs().idxmax()
            means = number(after - change.mean), number(after), with_margin(change, sign="+")
            lines.append([f"`{entry}`", len(tasks), *means, f"{number(by_task[worst], sign='+')} on {worst}"])
    if not lines:
        return "No explainer is above the pass mark on any task after the attack.\n"
    factor = f"{results.settings.effort.convergence.factor} times as many"
    return markdown(["Explainer", "Tasks", "Default queries", factor, "Change", "Largest change"], lines)


def certificates() -> str:
    if not CERTIFICATES.exists():
        return "Not yet run.\n"
    lines = []
    for task, rows in pd.read_csv(CERTIFICATES).groupby("task", sort=False):
        exact, first = rows[rows.exact], rows.iloc[0]
        gaps = exact.attacked - exact.worst
        edits = f"{first.budget} {'deletion' if first.only_deletions else 'edit'}{'s' if first.budget > 1 else ''}"
        means = [number(each.mean(), 3) for each in (exact.worst, exact.attacked, gaps)]
        lines.append([task, edits, f"{len(exact)} of {len(rows)}", *means, int((gaps < -_ROUNDING).sum())])
    head = [
        "Task",
        "Up to",
        "Targets with an exact result",
        "Certified",
        "`worst-case`",
        "Gap",
        "Under a certificate",
    ]
    return markdown(head, lines)


def measure_correlations(results: Results) -> pd.DataFrame:
    """[tasks, the other measures]: Spearman's correlation with clean faithfulness, over the explainers."""
    means = (
        results.tidy().pivot(index=["task", "explainer"], columns="metric", values="mean").drop(index=OVERALL)
    )
    means = means.reindex(columns=list(MEASURES))
    by_task = {
        task: means.loc[task].corr("spearman", min_periods=3)[CLEAN] for task in means.index.unique("task")
    }
    return pd.DataFrame(by_task).T.drop(columns=CLEAN).dropna(axis=1, how="all")


def retraining(results: Results) -> str:
    tasks = [OVERALL, *results.settings.tasks]
    lines = [
        [f"`{entry}`", *(number(results.figure(entry, "agreement", task).mean) for task in tasks)]
        for entry in results.ranks()
    ]
    return markdown(["Explainer", *tasks], lines)
