import json
import re
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import khata, stored_episodes, stored_summary, succeeds
from support.model_server import model_server, say
from support.pages import MARKUP, Page

from khata.core.views import number, rupees
from khata.evaluation.pages import report
from khata.evaluation.pages.charts import Scale
from khata.evaluation.pages.gather import Curves
from khata.evaluation.store import Run


@pytest.fixture
def run(built_in_run, tmp_path):
    return shutil.copytree(built_in_run, tmp_path / "run")


def read(folder):
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def rewritten(folder, *arguments):
    succeeds("report", folder, *arguments)
    return read(folder)


def store(folder, episodes):
    (folder / "episodes.jsonl").write_text("".join(json.dumps(one) + "\n" for one in episodes))


def test_eval_writes_scores_beside_the_probes_and_the_reference_with_the_cost(model_run):
    text, summary = read(model_run).text, stored_summary(model_run)
    for row in summary["results"]:
        rungs = (row, *summary["yardsticks"][row["task"]].values())
        assert (
            f"{row['task']} {row['agent']} " + " ".join(number(r["score"]) for r in rungs) in text
        )
    assert f"Cost {number(summary['cost'], 4)}" in text


def test_what_a_model_wrote_stays_text_and_nothing_is_fetched(model_run):
    page = read(model_run)
    assert page.is_inert()
    assert MARKUP in page.text
    links = [attrs[name] for _, attrs in page.elements for name in ("href", "src") if name in attrs]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_mistakes_and_losses_are_those_of_the_stored_episodes(built_in_run):
    text = read(built_in_run).text
    own = [one for one in stored_episodes(built_in_run) if one["agent"] == "always-approve"]
    made = Counter(t for one in own for t in {lesson["trigger"] for lesson in one["lessons"]})
    for trigger, count in made.most_common(3):
        assert re.search(rf"{trigger} \w+ in {count} of 8 episodes", text)
    loss = sum(one["metrics"]["loss_rupees"] for one in own) / 8
    assert "Approval rate 100%" in text
    assert f"Loss on defaults {rupees(loss, short=True)} an episode" in text


def test_a_reward_curve_ends_at_the_mean_return(built_in_run):
    stored = Run(built_in_run)
    own = [one for one in stored.episodes() if one.agent == "always-approve"]
    assert len({len(one.rewards) for one in own}) > 1
    curves = Curves(stored.plan)
    for episode in own:
        curves.add(episode)
    assert curves.by_turn()[-1][1] == pytest.approx(sum(e.metrics["total_reward"] for e in own) / 8)


def test_transcripts_are_bounded_said_to_be_and_can_be_asked_for(run, monkeypatch):
    monkeypatch.setattr(report, "TRANSCRIPTS", 6)
    page = rewritten(run)
    assert len(page.all("details", "played")) == 6
    assert "holds 3 of the 8 transcripts" in page.text
    own = sorted((e["score"], e["seed"]) for e in stored_episodes(run) if e["agent"] == "surface")
    shown = [f"Seed {seed}: {number(score)}" in page.text for score, seed in own]
    assert shown == [True, True, False, False, False, False, False, True]

    page = rewritten(run, "--transcripts", 8)
    assert len(page.all("details", "played")) == 16
    assert "This page holds" not in page.text
    assert not rewritten(run, "--transcripts", 0).all("details", "played")


def test_the_order_in_which_episodes_finished_changes_nothing(run):
    before = rewritten(run, "--transcripts", 2).text
    store(run, stored_episodes(run)[::-1])
    assert rewritten(run, "--transcripts", 2).text == before


@pytest.mark.parametrize(
    ("change", "said"),
    [({"opening": "0"}, "opens with another case"), ({"version": 99}, "played version 99")],
)
def test_no_truth_is_shown_for_a_case_that_cannot_be_rebuilt(run, change, said):
    store(run, [one | change for one in stored_episodes(run)])
    text = rewritten(run, "--transcripts", 1).text
    assert said in text
    assert '{"decision": 0}' in text
    assert "Right decisions" not in text


def test_a_run_of_an_environment_that_is_not_installed_still_has_a_report(run):
    for name in "run.json", "episodes.jsonl":
        (run / name).write_text((run / name).read_text().replace("credit/task1", "gone/task"))
    assert "Only the stored actions can be shown. Unknown task" in rewritten(run).text


def test_a_score_that_the_replay_does_not_give_is_pointed_out(run):
    store(run, [one | {"score": 0.123} for one in stored_episodes(run)])
    assert "today's rules alone, which give" in rewritten(run, "--transcripts", 1).text


@pytest.mark.parametrize("finished", [0, 1])
def test_an_unfinished_run_says_so(run, finished):
    store(run, stored_episodes(run)[:finished])
    assert f"Incomplete: {finished} of 16 episodes finished" in rewritten(run).text


def test_a_long_reply_is_cut_and_says_so(run):
    store(
        run,
        [one | {"replies": {0: {"reasoning": "x" * 10**6}}} for one in stored_episodes(run)[:1]],
    )
    assert "more characters are in the stored run" in rewritten(run).text
    assert (run / "report.html").stat().st_size < 200_000


def test_faults_name_their_cause_and_leave_the_run_alone(run, tmp_path):
    before = (run / "report.html").read_bytes()
    assert "not a run" in khata("report", tmp_path).err
    assert "an .html file" in khata("report", run, "--out", run / "episodes.jsonl").err
    assert "Cannot write" in khata("report", run, "--out", run / "run.json" / "a.html").err
    (run / "episodes.jsonl").write_text("{\n")
    assert "Line 1" in khata("report", run).err
    assert (run / "report.html").read_bytes() == before


@given(st.lists(st.floats(-1e12, 1e12)))
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(values):
    scale = Scale(values)
    assert all(0 <= scale(value) <= 100 for value in [*values, *scale.ticks])
    assert 1 <= len(scale.ticks) <= 6
    assert len({scale.label(tick) for tick in scale.ticks}) == len(scale.ticks)


def test_a_judged_run_is_reported_without_asking_the_judge_again(tmp_path):
    with model_server(lambda request: say('{"score": 0.2}')) as judge:
        judged = "--judge-model", "judge", "--judge-base-url", judge.url, "--episodes", 1
        succeeds("eval", "dispute/chain", "--agent", "oracle", *judged, "--out", tmp_path)
        asked = len(judge.requests)
        text = rewritten(tmp_path).text
        assert len(judge.requests) == asked > 0
    (episode,) = stored_episodes(tmp_path)
    assert "A judge model had a share in the stored score" in text
    assert f"Seed 0: {number(episode['score'])}" in text
    assert text.count("draft_demand_letter(") == 3  # the rules alone would stop after one


def test_a_long_run_replays_its_first_seeds_only_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "REPLAYS", 22)
    monkeypatch.setattr(report, "TRANSCRIPTS", 2)
    agent = "--agent", "always-reject", "--no-baselines"
    succeeds("eval", "credit/task1", *agent, "--episodes", 25, "--out", tmp_path)
    text = read(tmp_path).text
    assert "replays of 22 of the 25 episodes" in text
    assert f"of {22 * 50:,} Approval rate 0%" in text
