import datetime
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from support.investigation import LEVELS, make, peek, statement

from khata.envs.investigation.players.script import alert_bounds


def cases(level, count, **options):
    env = make(level, **options)
    for seed in range(count):
        opening = env.reset(seed, "dev").to_dict()
        yield env, opening, env.truth()


def members(truth):
    return {truth["primary_suspect"], *truth["associates"]} - {None}


def moment(row):
    return datetime.datetime.fromisoformat(f"{row['date']}T{row['time']}")


@pytest.mark.parametrize("level", LEVELS)
def test_a_ledger_is_large_and_both_sides_show_each_transaction(level):
    for env, opening, _ in cases(level, 3):
        accounts = opening["accounts_in_scope"]
        rows = Counter(json.dumps(row) for account in accounts for row in statement(env, account))
        assert len(set(accounts)) >= 5 * env.max_turns
        assert set(rows.values()) == {2}
        assert len({json.loads(row)["txn_id"] for row in rows}) == len(rows) >= 250
        assert f"{len(accounts)} accounts, {len(rows)} transactions" in opening["text"]


@pytest.mark.parametrize("level", LEVELS)
def test_one_alert_at_most_is_true_and_each_false_one_has_a_cause(level):
    for _, opening, truth in cases(level, 100):
        alerted = [alert["account_id"] for alert in opening["initial_alerts"]]
        false = [story["account_id"] for story in truth["false_alerts"]]
        assert len(set(alerted)) == len(alerted) >= 5
        assert false == [account for account in alerted if account not in members(truth)]
        assert len(alerted) - len(false) == (truth["case_type"] != "no_crime")
        assert all(story["causes"] for story in truth["false_alerts"])


def test_a_card_scheme_is_the_only_burst_in_its_ledger():
    for env, opening, truth in cases("easy", 150):
        bursts = {}
        for account in (alert["account_id"] for alert in opening["initial_alerts"]):
            large = [
                row
                for row in peek(env, "query_transactions", account_id=account, min_amount=10_000)
                if (row["to_type"], row["status"]) == ("unlisted_merchant", "completed")
            ]
            for trio in zip(large, large[1:], large[2:], strict=False):
                if moment(trio[2]) - moment(trio[0]) <= datetime.timedelta(days=1):
                    bursts.setdefault(account, set()).update(row["txn_id"] for row in trio)
        assert bursts == {truth["primary_suspect"]: {r["txn_id"] for r in truth["transactions"]}}


def test_layering_stays_just_under_the_threshold_and_starts_at_the_suspect():
    for _, _, truth in cases("medium", 200):
        rows = truth["transactions"]
        assert len(members(truth)) in (3, 4)
        assert all(9_000 <= row["amount"] < 10_000 for row in rows)
        assert (rows[0]["from_type"], rows[-1]["to_type"]) == ("cash_point", "cash_point")
        assert rows[0]["to_account"] == truth["primary_suspect"]


def test_a_ring_is_joined_by_devices_and_subnets_but_no_one_lookup_lists_it():
    for env, _, truth in cases("hard", 40):
        ring = members(truth)
        profiles = [peek(env, "lookup_account", account_id=account) for account in ring]
        ties = {p["account_id"]: {*p["same_device"], *p["same_subnet"]} & ring for p in profiles}
        reached = {truth["primary_suspect"]}
        for _ in ring:
            reached = reached.union(*(ties[account] for account in reached))
        assert 5 <= len(ring) <= 8 and reached == ring
        assert all(set(p["same_device"]) < ring for p in profiles)
        assert all(ring - {p["account_id"], *p["same_subnet"]} for p in profiles)


def test_each_member_passes_nearly_all_of_the_money_on_within_a_day():
    for _, _, truth in cases("expert", 200):
        for account in members(truth) if truth["associates"] else ():
            ins = [row for row in truth["transactions"] if row["to_account"] == account]
            outs = [row for row in truth["transactions"] if row["from_account"] == account]
            assert 0.98 < sum(r["amount"] for r in outs) / sum(r["amount"] for r in ins) <= 1.001
            for row in (ins[0], ins[-1]):
                onward = next(out for out in outs if moment(out) > moment(row))
                assert moment(onward) - moment(row) < datetime.timedelta(days=1)


def test_guilty_accounts_have_an_ordinary_life():
    others = []
    for env, _, truth in cases("medium", 30):
        scheme = {row["txn_id"] for row in truth["transactions"]}
        for account in members(truth):
            others.append(sum(row["txn_id"] not in scheme for row in statement(env, account)))
    assert min(others) >= 1 and np.mean(others) > 6


def test_expert_mixes_every_type_and_alerts_minor_members():
    drawn = [(opening, truth) for _, opening, truth in cases("expert", 600)]
    types = Counter(truth["case_type"] for _, truth in drawn)
    assert len(types) == 9 and min(types.values()) > 30
    assert 0.25 < types["no_crime"] / len(drawn) < 0.35
    minor = [
        any(alert["account_id"] in truth["associates"] for alert in opening["initial_alerts"])
        for opening, truth in drawn
        if truth["associates"]
    ]
    assert 0.6 < np.mean(minor) < 0.9


@pytest.mark.slow
@pytest.mark.parametrize("level", ["medium", "hard"])
def test_incidental_facts_of_an_alerted_account_do_not_tell_guilt(level):
    facts, guilt = [], []
    for env, opening, truth in cases(level, 2_000):
        for alert in opening["initial_alerts"]:
            account = alert["account_id"]
            profile = peek(env, "lookup_account", account_id=account)
            rows = peek(env, "query_transactions", account_id=account, **alert_bounds(alert))
            guilt.append(account in members(truth))
            facts.append(
                [
                    *(int(text[1:]) for text in (account, profile["device_id"], rows[0]["txn_id"])),
                    *map(len, (profile["name"], profile["same_device"], profile["same_subnet"])),
                    profile["balance"],
                    int(profile["registration_date"].replace("-", "")),
                    len(rows),
                    len(statement(env, account)),
                    sum(row["amount"] % 100 == 0 for row in rows),
                    max(row["amount"] for row in rows),
                ]
            )
    half = len(guilt) // 2
    model = HistGradientBoostingClassifier(max_depth=4).fit(facts[:half], guilt[:half])
    picks = model.predict_proba(facts[half:])[:, 1].reshape(-1, 5).argmax(axis=1)
    assert np.reshape(guilt[half:], (-1, 5))[np.arange(len(picks)), picks].mean() < 0.25


def test_a_case_is_the_same_in_another_process_and_whatever_was_read():
    program = (
        "import json, khata; env = khata.make('investigation/task_expert');"
        "print(json.dumps([[env.reset(s).to_dict(), env.truth()] for s in range(8)]))"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={"PYTHONHASHSEED": hashing})
        for hashing in ("1", "2")
    }
    [output] = outputs
    env = make("expert")
    for seed, (opening, truth) in enumerate(json.loads(output)):
        assert env.reset(seed).to_dict() == opening
        peek(env, "lookup_account", account_id=opening["accounts_in_scope"][-1])
        assert env.truth() == truth


def test_no_case_comes_twice():
    env = make("easy")
    seen = set()
    for split in ("train", "dev", "test"):
        for seed in range(500):
            env.reset(seed, split)
            seen.add(tuple((row["time"], row["amount"]) for row in env.truth()["transactions"]))
    assert len(seen) == 1_500


def test_the_docs_show_a_real_episode():
    page = (Path(__file__).parents[3] / "docs" / "investigation.md").read_text(encoding="utf-8")
    level, seed = re.search(r"khata play investigation/task_(\w+) --seed (\d+)", page).groups()
    transcript = "\n".join(re.findall(r"```text\n(.*?)\n```", page, re.DOTALL))
    opening, *turns = transcript.split("\n> ")
    env = make(level)
    assert env.reset(int(seed)).text == opening
    for turn in turns:
        action, _, shown = turn.partition("\n")
        assert env.step(action).text == shown
    assert env.state()["score"] == 1
