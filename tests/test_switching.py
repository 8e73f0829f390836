"""What docs/switching.md says of Khata, asked of a real server in the old clients' own words."""

import pytest
from openenv.core.env_server.types import Observation
from pydantic import ValidationError
from support.servers import scripted, serving

import khata

INTELLICREDIT_FIELDS = """application_features portfolio_state macro_state alert_state
memory_features application_summary alerts timestep done reward reward_components task_id
episode_score score_breakdown is_repeat_applicant attempt_number tool_call_count
regulator_warning_level audit_result"""
VERITAS_FIELDS = """case_id task_id difficulty task_description initial_alerts accounts_in_scope
action_result action_error flagged_accounts partial_score feedback steps_taken max_steps"""
VERITAS_ACTION = """account_id date_from date_to min_amount max_amount reason primary_suspect
associates case_type evidence_summary"""


@pytest.fixture(scope="module")
def server():
    with serving() as served:
        yield served


def start(client, **fields):
    return client.ok("/reset", episode_id="old", seed=1, **fields)["observation"]


def step(client, action):
    return client.ok("/step", episode_id="old", action=action)["observation"]


def veritas(action_type, **fields):
    return {"action_type": action_type, **dict.fromkeys(VERITAS_ACTION.split()), **fields}


def truth(task):
    env = khata.make(task)
    env.reset(1)
    return env.truth()


@pytest.mark.parametrize(("single_client", "status"), [(False, 409), (True, 200)])
def test_a_client_that_abandons_episodes_and_sends_no_id(single_client, status):
    with serving(environment="dispute", single_client=single_client) as client:
        client.ok("/reset")
        first = client.ok("/reset")["observation"]
        assert client.post("/step", action={"label": "payment_denial"}).status == status
    with pytest.raises(ValidationError, match="text"):
        Observation(**first)


def test_intellicredits_episode_plays_and_rejecting_everyone_scores_nothing(server):
    credit = server.at("/credit")
    obs = start(credit)
    assert obs["task_id"] == "credit/task3" and set(INTELLICREDIT_FIELDS.split()) <= obs.keys()
    assert [len(obs[name]) for name in INTELLICREDIT_FIELDS.split()[:5]] == [25, 10, 5, 5, 10]
    seen = [step(credit, {"decision": 2, "reasoning": None}) for _ in range(50)]
    assert seen[-1]["score"] == 0 and "conduct" in seen[-1]["score_breakdown"]
    assert credit.post("/step", episode_id="old", action={"decision": 2}).status == 409
    assert credit.get("/result", episode_id="old").json()["split"] == "train"


def test_intellicredits_other_spellings_decide_nothing(server):
    credit = server.at("/credit")
    start(credit)
    for action in ({"value": 0}, {"action": 0}, {}):
        obs = step(credit, action)
        assert obs["error"] and obs["timestep"] == 0
    assert credit.post("/step", episode_id="old", action=0).status == 422


def test_a_loss_shows_in_the_score_but_not_in_the_episode_score(server):
    credit = server.at("/credit")
    obs = start(credit)
    while not obs["done"]:
        obs = step(credit, {"decision": 0})
    assert obs["score"] < obs["episode_score"] == 0


@pytest.mark.parametrize(("task", "steps"), [("easy", 8), ("medium", 12), ("hard", 18)])
def test_veritass_actions_play_and_keywords_earn_nothing(server, task, steps):
    bank, scheme = server.at("/investigation"), truth(f"investigation/task_{task}")
    obs = start(bank, task_id=f"task_{task}")
    assert obs["max_steps"] == steps and set(VERITAS_FIELDS.split()) <= obs.keys()
    for name in ("lookup_account", "query_transactions", "flag_account"):
        obs = step(bank, veritas(name, account_id=scheme["primary_suspect"], reason="velocity"))
        assert obs["action_error"] is None and obs["reward"] == 0
    report = {"primary_suspect": scheme["primary_suspect"], "case_type": scheme["case_type"]}
    words = "Structured transfers below the threshold, high velocity, linked devices"
    assert step(bank, veritas("submit_report", **report, evidence_summary=words))["score"] == 0
    assert {"actions", "score"} <= bank.get("/state", episode_id="old").json().keys()


def test_dense_rewards_come_on_the_way_and_sum_to_the_score():
    _, seen = scripted(khata.make("investigation/task_easy", dense_rewards=True), 1)
    assert seen[1]["reward"] != 0
    assert sum(obs["reward"] for obs in seen) == pytest.approx(seen[-1]["score"])


def test_msmes_numbers_and_modes_are_refused_and_names_play(server):
    dispute = server.at("/dispute")
    assert dispute.post("/reset", task_id=1).status == 422
    assert dispute.post("/reset", mode="sequential").status == 422
    assert {"email", "valid_labels", "stage"} <= start(dispute, task_id="chain").keys()
    assert {"context", "feedback"} <= start(dispute, task_id="draft_demand_letter").keys()


def test_the_next_label_keeps_its_reward_and_scores_nothing(server):
    dispute, paid = server.at("/dispute"), {}
    for label in start(dispute)["valid_labels"]:
        start(dispute)
        obs = step(dispute, {"label": label})
        paid[obs["reward"]] = obs["score"]
    assert paid[0.999] == 1 and paid[0.4] == 0


def test_a_draft_is_paid_only_its_gain(server):
    dispute = server.at("/dispute")
    start(dispute, task_id="draft_demand_letter")
    *_, last = scripted(khata.make("dispute/draft_demand_letter"), 1, "train")[0]
    letter = last.get("letter") or last["arguments"]["letter"]
    rude = {"letter": f"{letter}\nPay, or we will have you arrested."}
    first, second, third = (step(dispute, rude) for _ in range(3))
    assert first["feedback"] and first["reward"] > 0.1 and second["reward"] == 0.001
    assert third["score"] == pytest.approx(first["reward"], abs=0.002)
