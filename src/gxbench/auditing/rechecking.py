"""An attack's proposals, held to the plain model and to the threat model."""

import numpy as np
from torch import Tensor

from gxbench.auditing.subject import Subject
from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.support.failures import FAILED
from gxbench.support.seeds import derive
from gxbench.threats.referee import Referee


def borne_out(
    subject: Subject, referee: Referee, clean: CleanResults, flips: Ragged, meter: FaithfulnessMeter
) -> tuple[Ragged, Tensor]:
    """The proposals that the plain model on the really edited graph bears out, and its outputs."""
    variants = Variants(clean.targets, Ragged.sets(flips.values, flips.owner, len(flips)))
    output = subject.predictor.plain_output(variants)
    kept = referee.admits(np.arange(len(flips)), subject.predictor.scopes(variants), output)
    if referee.threat.aim == "faithfulness":
        # A random explainer's luck under this seed is not the luck that is reported.
        seed = derive(subject.seed, "decision")
        found = subject.explain(variants, clean.labels, seed)
        after = meter.measure(found, clean.labels)
        kept &= after.matters
        if referee.threat.must_mislead:
            before = subject.explain(Variants.clean(clean.targets), clean.labels, seed)
            kept &= (after.value < meter.measure(before, clean.labels).value) & (found.status != FAILED)
    output[~kept] = clean.output[~kept]
    return variants.flips.where(kept[variants.flips.owner]), output
