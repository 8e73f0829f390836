from statistics import fmean

import numpy as np
import pytest
from scipy import stats
from support.credit import TASKS, best, records, started, turns_of

import khata
from khata.core.agent import score
from khata.core.checker import check
from khata.envs.credit.reference import TOOLS, Reference


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_every_band_holds(task):
    assert [finding for finding in check(khata.make(task)) if not finding.passed] == []


def test_the_reference_needs_each_tool():
    env = khata.make("credit/task5")

    def scores(tools):
        agent = Reference(env.options, tools)
        return np.array([score(env, agent, seed, "dev") for seed in range(100)])

    with_all = scores(TOOLS)
    for removed in TOOLS:
        without = scores(tuple(tool for tool in TOOLS if tool != removed))
        assert stats.ttest_rel(with_all, without).confidence_interval().low > 0, removed


@pytest.mark.parametrize("task", TASKS)
def test_the_reference_keeps_the_format_and_cites_true_figures(task):
    metrics = turns_of("reference", task)[0].metrics()
    assert metrics["format_rate"] == metrics["hard_rule_compliance"] == 1
    assert metrics["accuracy"] > 0.9 and metrics["grounded"] > 0.8


@pytest.mark.slow
def test_prompts_keep_to_their_token_budget():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    files, with_records = [], []
    for seed in range(20):
        env, obs = started("credit/task3", seed)
        while not obs.done:
            counts = [len(tokenizer.encode(o.text)) for o in (obs, *records(env, obs))]
            files.append(counts[0])
            with_records.append(sum(counts))
            obs = env.step(best(env))
    assert fmean(files) <= 320 and max(with_records) <= 750
