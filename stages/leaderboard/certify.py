"""Hold the attack to the exact worst case, where a task's edits can be listed."""

import pandas as pd

from gxbench.api.certifying import certify
from gxbench.explainers.ig import IntegratedGradients
from gxbench.report.tidy import write_table
from stages.common.params import read_device
from stages.common.recovery import unfinished
from stages.common.stage import run_stage
from stages.leaderboard.settings import CERTIFICATES, Case, read_settings
from stages.leaderboard.systems import System, read_systems


def certified(system: System, case: Case, device: str = "cpu") -> pd.DataFrame:
    """A row for each target of IG."""
    rows = certify(
        system.model,
        system.data,
        IntegratedGradients(),
        budget=case.budget,
        targets=case.targets,
        seed=system.seed,
        allowed=(lambda u, v, adding: ~adding) if case.only_deletions else None,
        attack="worst-case",
        device=device,
        checkpoint=unfinished().folder,
    )
    if (below := (rows.worst - rows.attacked)[rows.exact].max()) > 1e-4:
        raise RuntimeError(f"the attack went {below:.4f} under a certificate")
    rows = rows[["target", "status", "exact", "tried", "worst", "attacked"]].round(4)
    return rows.assign(budget=case.budget, only_deletions=case.only_deletions)


def main() -> None:
    settings, device, parts = read_settings(), read_device(), []
    for name, case in settings.certificates.items():
        first = read_systems(name, settings.tasks[name], settings.sample, device)[0]
        parts.append(certified(first, case, device).assign(task=name))
    write_table(pd.concat(parts), CERTIFICATES)


if __name__ == "__main__":
    run_stage(main)
