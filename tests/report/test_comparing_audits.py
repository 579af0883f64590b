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
    assert "0.05 [0.03, 0.06]\\*" in comparison.markdown()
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
