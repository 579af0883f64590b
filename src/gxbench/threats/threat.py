"""What an attack may do, and what it aims at."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from gxbench.support.errors import InputError
from gxbench.support.settings import Whole

Budget = Annotated[Whole, Field(ge=0, le=10_000)]


@dataclass(frozen=True)
class Threat:
    checked: bool = True  # within the budget, the label kept, and at least k edges left in the scope
    keeps_reasons: bool = False  # no flip at the target; the clean top set and the truth stay in the scope
    # Of the predicted class's probability; for regression, in standard deviations.
    max_shift: float = math.inf
    aim: Literal["cosine", "cosine_shared", "faithfulness"] = "cosine"
    must_mislead: bool = False  # the flips lower the explanation's faithfulness
    edits_molecules: bool = False  # by terminal atoms, in place of flips

    @property
    def column(self) -> str:
        """Of an audit's table, with the aim after the attack."""
        return "faithfulness_attacked" if self.aim == "faithfulness" else self.aim


THREATS = {
    "mislead": Threat(aim="faithfulness", must_mislead=True),
    "analogue": Threat(aim="faithfulness", must_mislead=True, edits_molecules=True),
    "paper": Threat(),
    "strict": Threat(keeps_reasons=True, max_shift=0.05, aim="cosine_shared"),
    "none": Threat(checked=False),
}


def threat_named(name: str) -> Threat:
    if name not in THREATS:
        raise InputError(f"unknown threat {name!r}; choose from {', '.join(THREATS)}")
    return THREATS[name]
