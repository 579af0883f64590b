import re

import numpy as np
import pytest

from gxbench import InputError
from gxbench.report.comparison import compare


def test_differences_are_paired_on_the_common_usable_targets(make_report):
    level = np.linspace(0, 0.9, 301)
    first = make_report(range(301), cosine=level + 0.05, status=["no edges"] + ["ok"] * 300)
    second = make_report(
        range(200, -1, -1), {"explainer": "other", "transferred": True}, cosine=level[200::-1]
    )
    comparison = compare([first, second])
    ours, theirs = comparison.means.query("metric == 'cosine'").itertuples()
    (gap,) = comparison.differences.query("metric == 'cosine'").itertuples()
    assert (ours.audit, ours.n, theirs.mean) == ("mine", 200, pytest.approx(level[1:201].mean()))
    assert ours.low < theirs.high, "unpaired, the two cannot be told apart"
    assert gap.mean == pytest.approx(0.05) and 0.02 < gap.low < 0.05 < gap.high < 0.08
    assert "0.05 [0.03, 0.06] " in comparison.markdown()
    assert "For other, flips were transferred" in comparison.latex()


@pytest.mark.parametrize(
    ("changed", "name"),
    [
        ({"budget": 4}, "budget: 3 for mine \\(1\\), but 4 for mine \\(2\\)"),
        ({"attack": "search"}, "attack"),
        ({"threat": "strict"}, "threat"),
        ({"seed": 1}, "seed"),
        ({"top_fraction": 0.5}, "top_fraction"),
        ({"flip_rule": "add"}, "flip_rule"),
        ({"task": {"output": "logits", "threshold": 0.03}}, "task.threshold"),
        ({"hashes": {"graph": "aaa", "weights": "ccc"}}, "hashes.weights"),
        ({"hashes": {"graph": "ccc", "weights": "bbb"}}, "hashes.graph"),
    ],
)
def test_audits_with_other_settings_are_refused(make_report, changed, name):
    with pytest.raises(InputError, match=f"differ in {name}"):
        compare([make_report(), make_report(settings=changed)])


def test_there_must_be_something_to_compare(make_report):
    with pytest.raises(InputError, match="at least two"):
        compare([make_report()])
    with pytest.raises(InputError, match="no usable target in common"):
        compare([make_report([1]), make_report([2])])


def test_names_stay_text_in_every_output(make_report, tmp_path):
    pytest.importorskip("matplotlib")
    compare({r"$\oops$ a_b & 5%": make_report(cosine=0.5), "<i>x|y": make_report()}).save(tmp_path)
    latex, markdown = ((tmp_path / f"comparison.{kind}").read_text("utf-8") for kind in ("tex", "md"))
    assert r"\$\textbackslash{}oops\$ a\_b \& 5\% & 1.00 [0.82, 1.00]" in latex
    assert "$-$0.50 [" in latex and latex.isascii()
    assert r"| \<i\>x\|y " in markdown
    assert (tmp_path / "comparison.pdf").read_bytes().startswith(b"%PDF")


def test_an_audit_that_was_saved_without_a_device_still_compares(make_report):
    comparison = compare([make_report(cosine=0.5), make_report(settings={"device": "cpu"}, cosine=0.25)])
    assert comparison.differences.query("metric == 'cosine'")["mean"].tolist() == [0.25]


MISLEAD = {"threat": "mislead", "aim": "faithfulness"}
NOISE = np.resize([-0.2, 0.2], 40)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (
            {"faithfulness_attacked": 0.7},
            {},
            "Recommendation: b. Its faithfulness after the attack, 1.00, is clearly",
        ),
        (
            {"faithfulness_attacked": 0.8 + NOISE},
            {"faithfulness_attacked": 0.79 - NOISE},
            "The data do not separate a and b by faithfulness after the attack",
        ),
        ({"faithfulness_attacked": 0.2}, {"faithfulness_attacked": -0.5}, "its own verdict is attackable"),
        ({"faithfulness_attacked": 0.2}, {"reseeded_cosine": 0.1}, "Recommendation: a. Every other is"),
        ({"faithfulness_attacked": 0.66}, {"faithfulness_attacked": 0.58}, "only a was shown to be stable"),
        ({"faithfulness_clean": 0.0}, {"ignores_weights": 1.0}, "None of these can be recommended"),
    ],
)
def test_a_comparison_ends_with_a_recommendation(make_report, first, second, words):
    comparison = compare(
        {"a": make_report(settings=MISLEAD, **first), "b": make_report(settings=MISLEAD, **second)}
    )
    assert words in comparison.recommendation
    assert str(comparison).endswith(f"\n{comparison.recommendation}\n")


def test_a_direct_and_a_transferred_attack_are_never_starred_or_ranked(make_report):
    direct = make_report(settings=MISLEAD, faithfulness_attacked=-0.5, flips=np.resize([2, 3], 40))
    other = make_report(
        settings=MISLEAD | {"transferred": True}, faithfulness_attacked=0.2, faithfulness_clean=0.7
    )
    comparison = compare({"direct": direct, "other": other})
    assert re.findall(r"(\S+) \[[^]]*]\\\*", comparison.markdown()) == ["0.30"]
    assert "Recommendation: direct. Its faithfulness before any edit" in comparison.recommendation
    other.settings["transferred"] = False
    assert compare([direct, other]).markdown().count("]\\*") == 3


def test_an_audit_from_before_the_other_tasks_compares_with_a_node_classifiers(make_report):
    task = {"output": "logits", "threshold": 0.5, "level": "node", "regression": False, "tolerance": None}
    assert len(compare([make_report(), make_report(settings={"over": "edges", "task": task})]).rows) == 2
    with pytest.raises(InputError, match="differ in over"):
        compare([make_report(), make_report(settings={"over": "features", "task": task})])
