import pytest


@pytest.fixture(autouse=True)
def few_sampled_links(monkeypatch):
    """Fitting PGExplainer on the usual sample would take most of the time."""
    monkeypatch.setattr("gxbench.tasks.link_level._SAMPLE", 8)
