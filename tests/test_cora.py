"""Users' kinds of model on a real graph with wide features."""

import pytest
from zoo import audit, build, fresh_output

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.explainers.pgexplainer import PGExplainer

pytestmark = pytest.mark.usefixtures("no_searched_levels")


@pytest.mark.parametrize(
    "name",
    [
        "gcn-cached",
        "gcn-batchnorm-skip",
        "gcn-layernorm",
        "sage",
        "gat",
        "gin",
        "appnp",
        "sgc",
        "hand-written",
    ],
)
def test_reports_equal_a_fresh_copy_of_the_plain_model_on_the_edited_graph(reference_data, name):
    data = gxbench.load(reference_data / "cora")
    model, explainer = build(name, data.num_features, classes=7), PGExplainer(epochs=1, fit_nodes=4)
    own_call = model(data.x, data.edge_index).softmax(1).detach()
    # A graph-wide norm makes each of the subsets behind faithfulness a pass over all of Cora.
    budget, targets = (2, [0]) if name == "gcn-layernorm" else (15, [0, 1000])
    report = audit(model, data, explainer, GXAttack(steps=2, samples=4), budget, targets=targets)
    assert len(report.flips)
    for row in report.targets.itertuples():
        flips = report.flips[report.flips.target == row.target][["u", "v"]]
        edited = fresh_output(build(name, data.num_features, classes=7), data, flips)[row.target].softmax(0)
        assert row.label_clean == row.label_attacked == own_call[row.target].argmax() == edited.argmax()
        assert (row.prob_clean, row.prob_attacked) == pytest.approx(
            (own_call[row.target].max().item(), edited.max().item()), abs=1e-5
        )
