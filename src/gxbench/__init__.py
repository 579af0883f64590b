"""Can this GNN explanation be trusted?"""

from importlib import import_module
from typing import Any

# Resolved on first use: importing PyTorch and PyG takes seconds, and `gxbench --help` needs neither.
_HOMES = {
    "InputError": "support.errors",
    "Task": "tasks.task",
    "load": "datasets.loading",
    "explain": "api.explaining",
    "explain_many": "api.explaining",
    "faithfulness": "api.faithful",
    "audit": "api.auditing",
    "certify": "api.certifying",
    "sanity": "randomisation.api",
    "sanity_curves": "randomisation.api",
    "MPRT": "randomisation.mprt",
    "SmoothMPRT": "randomisation.smprt",
    "EnhancedMPRT": "randomisation.emprt",
    "AuditReport": "report.audit_report",
    "compare": "report.comparison",
    "synhin": "api.synhin",
    "check_explainer": "api.contract",
    "FunctionExplainer": "adapters.function",
    "GraphXAIExplainer": "adapters.graphxai",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gxbench' has no attribute {name!r}")
    return getattr(import_module(f"gxbench.{_HOMES[name]}"), name)
