"""What some flips did to a batch's explanations, as tables."""

import pandas as pd
from torch import Tensor

from gxbench.auditing.faithfulness_rows import faithfulness_columns
from gxbench.auditing.rows import edge_rows, flip_rows, target_rows
from gxbench.auditing.subject import Subject
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.graph.truth import Truth
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.support.seeds import derive


def attacked_seed(seed: int) -> int:
    """A fresh one, which no attack has seen: a random explainer must not repeat its clean draw."""
    return derive(seed, "attacked")


def explain_attacked(subject: Subject, variants: Variants, labels: Tensor) -> Explanations:
    return subject.explain(variants, labels, attacked_seed(subject.seed))


def measure_flips(
    subject: Subject,
    clean: CleanResults,
    flips: Ragged,
    output: Tensor,
    meter: FaithfulnessMeter,
    truth: Truth | None,
    with_edges: bool,
) -> Tables:
    predictor = subject.predictor
    labels = predictor.task.labels(output, clean.labels)
    after = explain_attacked(subject, Variants(clean.targets, flips), labels)
    targets = target_rows(predictor, clean, after, output, truth)
    if clean.faithfulness is not None:
        targets = targets.assign(**faithfulness_columns(predictor, meter, clean, after, labels))
    tables = {"targets": targets, "flips": flip_rows(predictor.graph, clean.targets, flips)}
    if with_edges:
        tables["edges"] = pd.concat(
            edge_rows(predictor.graph, clean, explanations).assign(graph=when)
            for when, explanations in (("clean", clean.explanations), ("attacked", after))
        )
    return tables
