"""What the terminal and the Markdown summary tell a reader to do."""

import numpy as np
import pytest

MISLEAD = {"threat": "mislead", "aim": "faithfulness"}
SPREAD = np.resize([-0.5, 0.5], 40)


@pytest.mark.parametrize(
    ("columns", "answer", "step"),
    [
        ({}, "Yes", "Use it"),
        ({"faithfulness_attacked": 0.0}, "Only where nobody can tamper", "where someone can edit"),
        ({"faithfulness_attacked": 0.0, "faithfulness_clean": 0.5 + SPREAD}, "No: a few chosen", "can edit"),
        ({"local_faithfulness": 0.0}, "No: a few random", "noisy"),
        ({"reseeded_cosine": 0.2}, "No: they change", "more samples"),
        ({"faithfulness_clean": 0.0}, "No: they do not show", "Do not show"),
        ({"faithfulness_attacked": 0.5}, "This audit cannot tell", "Do not count this as a pass"),
    ],
)
def test_each_verdict_has_an_answer_and_a_next_step(make_report, columns, answer, step):
    report = make_report(settings=MISLEAD, **columns)
    for text in (str(report), report.markdown().replace("**", "")):
        before, _, after = text.partition("What next")
        assert f"be trusted? {answer}" in before and step in after
        assert "nearest, a rule that never calls the model" in before


def test_another_explainer_is_called_better_only_if_it_was_measured_to_be(make_report):
    def advice(explainer="mine", **columns):
        report = make_report(settings=MISLEAD | {"explainer": explainer}, faithfulness_clean=0.2, **columns)
        return str(report).partition("What next")[2]

    assert "No other explainer was measured" in advice()
    better = advice(faithfulness_refined=0.9, faithfulness_shapley=0.8)
    assert (
        "refined did better: on the same 40 targets, its faithfulness before any edit is 0.90 against 0.20"
        in better
    )
    assert "not attacked here, and it optimises this measure" in better
    assert "shapley did better" in advice("refined", faithfulness_refined=0.9, faithfulness_shapley=0.8)
    assert "refined was not clearly better" in advice(faithfulness_refined=0.25 + SPREAD)


def test_the_users_text_stays_text_in_markdown(make_report):
    text = make_report(settings={"explainer": "<b>a|b", "origin": {"graph": "[x](y)\n# z"}}).markdown()
    assert r"\<b\>a\|b" in text and r"[x]\(y) # z" in text and "<b>" not in text
