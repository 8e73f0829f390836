import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.investigation import LEVELS, act, graded, make, seed_of, solved

from khata.envs.investigation.case import Answer
from khata.envs.investigation.grader import Report, grade
from khata.envs.investigation.tasks import RULES

RECORD = re.compile(r"[TD]\d+|[\d.]{9,}(?:/\d+)?")
CASES = st.tuples(st.sampled_from(LEVELS), st.integers(0, 24))


def records(report):
    return [record.rstrip(".") for record in RECORD.findall(report["evidence_summary"])]


def bearing(truth):
    rows = truth["transactions"] or [r for s in truth["false_alerts"] for r in s["transactions"]]
    return {row["txn_id"] for row in rows}


@st.composite
def reports(draw):
    """An episode ready to end, and a report that has any part of the right one."""
    env, right, seen = solved(*draw(CASES))
    members = list(filter(None, [right["primary_suspect"], *right["associates"]]))

    def some(items):
        return [item for item in items if draw(st.integers(0, 4))]

    report = {
        "primary_suspect": draw(st.sampled_from([right["primary_suspect"], None, *members])),
        "associates": some(members),
        "case_type": draw(st.sampled_from([right["case_type"], right["case_type"], "cycle"])),
        "evidence_summary": " ".join(some(records(right)) + seen[: draw(st.integers(0, 3))]),
    }
    return env, report, members, seen


@pytest.mark.parametrize("level", LEVELS)
def test_a_perfect_report_scores_one(level):
    for seed in range(40):
        env, report, _ = solved(level, seed, "oracle")
        assert graded(env, report) == 1.0
        act(env, "submit_report", **report)
        assert env.lessons() == []


@given(reports(), st.data())
@settings(max_examples=200)
def test_naming_an_innocent_never_raises_the_score(drawn, data):
    env, report, members, _ = drawn
    accounts = env.fork().step("").to_dict()["accounts_in_scope"]
    innocent = data.draw(st.sampled_from([a for a in [*accounts, "A0"] if a not in members]))
    before = graded(env, report)
    after = graded(env, report, associates=[*report["associates"], innocent])
    assert 0 <= after <= before <= 1
    assert after < before or before == 0


@given(reports(), st.data())
@settings(max_examples=200)
def test_invented_and_irrelevant_citations_never_raise_the_score(drawn, data):
    env, report, _, seen = drawn
    relevant, summary = bearing(env.truth()), report["evidence_summary"]
    irrelevant = [txn for txn in seen if txn not in relevant and txn not in summary]
    unseen = sorted(relevant - set(seen))
    invented = st.integers(10_000, 99_999).map("T{}".format)
    extra = st.sampled_from([*irrelevant, *unseen, "D123456", "10.0.0.1"]) | invented
    heap = data.draw(st.lists(extra, min_size=1, max_size=60))
    before = graded(env, report)
    after = graded(env, report, evidence_summary=" ".join([summary, *heap]))
    assert after <= before
    assert after < before or before == 0


@given(
    reports(),
    st.sampled_from(
        [
            lambda ids: "We saw " + ", then ".join(ids) + ".",
            lambda ids: "\n".join(f"- **{i}**: cash" for i in ids),
            lambda ids: ",".join(ids).lower(),
            lambda ids: str(ids),
            lambda ids: ids,
            lambda ids: "\\n".join(ids),
            lambda ids: "(" + "; ".join(ids * 3) + ")",
            lambda ids: " ".join(f"_{i.replace('T', 'TXN-')}_" for i in ids),
            lambda ids: "On 2025-03-14T18:22 A123 moved ₹1,20,000.50: " + " ".join(ids),
        ]
    ),
)
def test_ids_count_alike_however_they_are_written(drawn, style):
    env, report, _, _ = drawn
    assert graded(env, report, evidence_summary=style(records(report))) == graded(env, report)


@pytest.mark.parametrize("level", LEVELS[:3])
def test_the_right_names_earn_nothing_without_retrieved_evidence(level):
    env, report, _ = solved(level, 0)
    assert graded(env, report, evidence_summary="ship pattern, shared device, structuring") == 0
    assert graded(env, report, primary_suspect=None, associates=[]) == 0
    assert graded(env, report, case_type="no_crime") == 0
    env.reset(0, "dev")
    assert graded(env, report) == 0


def test_the_report_is_read_leniently():
    env, report, _ = solved("medium", 0)
    loose = {
        "primary_suspect": report["primary_suspect"].lower(),
        "associates": " and ".join([*report["associates"] * 2, report["primary_suspect"]]),
        "case_type": " Layering Scheme ",
    }
    assert graded(env, report, **loose) == 1


def test_each_part_is_worth_its_weight():
    env, report, _ = solved("medium", 0)
    suspect, (first, *others) = report["primary_suspect"], report["associates"]
    share = 0.30 / (1 + len(others))
    assert graded(env, report, case_type="cycle") == pytest.approx(0.85)
    assert graded(env, report, associates=[]) == pytest.approx(0.70)
    assert graded(env, report, associates=others) == pytest.approx(1 - share)
    swapped = graded(env, report, primary_suspect=first, associates=[suspect, *others])
    assert swapped == pytest.approx(1 - 0.35 * 0.7)


def test_a_ring_needs_its_devices_and_an_address():
    env, report, _ = solved("hard", 0)
    for left_out, score in (("D", 0.925), (("1", "2"), 0.925), (("D", "1", "2"), 0.85)):
        kept = [record for record in records(report) if not record.startswith(left_out)]
        assert graded(env, report, evidence_summary=kept) == pytest.approx(score)


def test_an_innocent_cancels_a_guilty_account():
    env, report, _ = solved("easy", 0)
    innocent = env.truth()["false_alerts"][0]["account_id"]
    obs = act(env, "submit_report", **{**report, "associates": [innocent]})
    parts = obs.to_dict()["action_result"]["parts"]
    assert parts["suspect"] == parts["no_false_accusation"] == 0
    assert [lesson.trigger for lesson in env.lessons()] == ["innocent accused"]


def test_closing_a_case_takes_the_cause_of_every_alert():
    env, report, seen = solved("expert", seed_of("no_crime"))
    stories = env.truth()["false_alerts"]
    causes = [next(txn for txn in story["causes"] if txn in seen) for story in stories]
    assert graded(env, report, evidence_summary=causes, primary_suspect="none") == 1
    assert graded(env, report, evidence_summary=causes[1:]) == pytest.approx((6 / 7) ** 2)
    assert graded(env, report, evidence_summary="All alerts have ordinary causes.") == 0
    assert graded(env, report, primary_suspect=stories[0]["account_id"]) == 0
    assert graded(env, report, case_type="cycle") == 0


def test_labels_with_no_suspect_or_type_grade_the_accounts_and_evidence_alone():
    evidence = {"T100": ("a", "b"), "T101": ("b", "c"), "T102": ("c", "a")}
    answer = Answer(None, None, frozenset("abc"), evidence, ())
    report = Report("b", frozenset("ac"), "anything", frozenset(evidence))
    result = grade(report, answer, set(evidence), RULES["task_expert"].weights)
    assert result.score == 1
    assert set(result.parts) == {"associates", "evidence", "no_false_accusation"}


@pytest.mark.parametrize(
    ("changes", "trigger"),
    [
        ({"case_type": "cycle"}, "wrong type"),
        ({"case_type": "no_crime"}, "crime missed"),
        ({"associates": []}, "associate missed"),
        ({"primary_suspect": None}, "wrong suspect"),
        ({"evidence_summary": ""}, "accusation unsupported"),
        ({"evidence_summary": "T99999"}, "invented citation"),
    ],
)
def test_a_mistake_yields_a_general_lesson(changes, trigger):
    env, report, _ = solved("medium", 0)
    act(env, "submit_report", **{**report, **changes})
    assert trigger in [lesson.trigger for lesson in env.lessons()]
    assert not any(re.search(r"\d", lesson.text) for lesson in env.lessons())


def test_metrics_of_a_solved_and_an_abandoned_case():
    env, report, _ = solved("medium", 0)
    act(env, "submit_report", **report)
    whole = ("reported", "suspect_correct", "type_correct", "associate_recall")
    assert [env.metrics()[name] for name in (*whole, "citation_precision")] == [1] * 5
    env = make("medium")
    env.reset(0)
    env.settle()
    assert [env.metrics()[name] for name in whole] == [0] * 4
    assert [lesson.trigger for lesson in env.lessons()] == ["no report"]
