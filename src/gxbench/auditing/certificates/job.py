"""The certificates of a bench's targets, batch by batch."""

import numpy as np
import pandas as pd

from gxbench.auditing.bench import Bench, Outcome, aim_of
from gxbench.auditing.certificates.search import STOPPED, Certificate, Question, certificate
from gxbench.auditing.faithfulness_rows import status_under
from gxbench.auditing.measuring import explain_attacked
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.support.failures import FAILED
from gxbench.support.progress import portions
from gxbench.threats.threat import Threat


def certificates(
    bench: Bench, budget: int, threat: Threat, question: Question, attacked: np.ndarray | None = None
) -> Outcome:
    """The worst graphs as an attack's outcome, with the columns certificate, unedited, worst, tried and gap.

    `attacked` holds the figures of an attack under the same threat model. What it broke is not searched.
    """
    known = np.full(len(bench.targets), np.nan) if attacked is None else attacked

    def work(batch: slice, clean: CleanResults) -> Tables:
        subject, rows = bench.subject, np.arange(len(clean.targets))
        aim, space = aim_of(threat, clean, subject.meter(clean)), bench.edit_space(clean, budget, threat)
        again, status = (
            explain_attacked(subject, Variants.clean(clean.targets), clean.labels),
            status_under(threat, clean),
        )
        status = np.where((again.status == FAILED) & (status == "ok"), FAILED, status)
        unedited = np.where(status == "ok", aim.measure(rows, again), np.nan)
        found: list[Certificate] = [Certificate(np.nan, None, 0, str(each)) for each in status]
        for row in portions(rows[status == "ok"].tolist()):
            if (figure := known[batch][row]) < question.mark:
                found[row] = Certificate(figure, None, 0, STOPPED)
            else:
                found[row] = certificate(space, row, unedited[row], aim.floor, question)
        tables = space.tables({row: each.edit for row, each in enumerate(found) if each.edit is not None})
        columns = pd.DataFrame(found).drop(columns="edit")
        columns = columns.assign(
            certificate=[each.status(question.mark) for each in found], unedited=unedited
        )
        return {**tables, "targets": tables["targets"].join(columns)}

    return Outcome(**bench.map(work, "certificates"))
