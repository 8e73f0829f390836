import subprocess
import sys
from pathlib import Path

import pytest
from support.model_server import fail, model_server
from support.scripts import ONE_OF_EACH, as_text, scripted_episode

import khata
from khata.adapters.trl import environment_factory, rows

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_stopping_early_never_pays_and_tools_do_nothing_after_the_end():
    calls, _, score = scripted_episode("credit/task3")
    rollout = environment_factory("credit/task3")()
    rewards = []
    for stop in (0, len(calls) // 2, len(calls)):
        rollout.reset(**rows("credit/task3", 1, "dev")[0])
        for name, arguments in calls[:stop]:
            getattr(rollout, name)(**arguments)
        rewards.append(rollout.get_reward())
        assert rollout.submit_decision(action=0, reasoning="More.") == "The episode has ended."
        assert rollout.get_reward() == rewards[-1]
    assert rewards[0] == 0 and rewards[1] < rewards[2] == score


def test_bad_arguments_are_the_environments_error():
    rollout = environment_factory("credit/task1")()
    rollout.reset(seed=0)
    assert "sector: Field required" in rollout.get_market_intelligence(self="Pharma")


def test_an_outage_is_masked_and_never_shown_to_the_model():
    (*_, call), _, _ = scripted_episode("dispute/draft_demand_letter")
    with model_server(lambda _: fail(401)) as judge:
        options = {"judge_model": "judge", "judge_base_url": judge.url}
        rollout = environment_factory("dispute/draft_demand_letter", **options)()
        rollout.reset(seed=0, split="dev")
        assert getattr(rollout, call[0])(**call[1]) == "The episode has ended."
    assert rollout.get_reward() is None


@pytest.mark.slow
@pytest.mark.parametrize("task", ONE_OF_EACH)
def test_the_real_trainer_sees_the_tools_and_gets_the_in_process_score(task, tmp_path, monkeypatch):
    from datasets import Dataset
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
    from transformers.utils import get_json_schema
    from trl import GRPOConfig, GRPOTrainer
    from trl.chat_template_utils import qwen2_5_chat_template

    calls, texts, score = scripted_episode(task)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = qwen2_5_chat_template
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(tokenizer), num_hidden_layers=1, max_position_embeddings=99_000, **shape
        )
    )
    trainer = GRPOTrainer(
        model,
        args=GRPOConfig(
            tmp_path,
            num_generations=2,
            per_device_train_batch_size=2,
            max_completion_length=90_000,
            use_cpu=True,
        ),
        processing_class=tokenizer,
        train_dataset=Dataset.from_list(rows(task, 1, "dev")),
        environment_factory=environment_factory(task),
    )

    def outline(schema):
        function = schema["function"]
        properties = function["parameters"]["properties"]
        enums = {name: spec.get("enum") for name, spec in properties.items()}
        return function["name"], (enums, function["parameters"].get("required", []))

    expected = dict(map(outline, khata.make(task).tools))
    assert dict(outline(get_json_schema(tool)) for tool in trainer.tools) == expected

    # Only the sampling is scripted. TRL parses the calls, runs the tools and asks for the reward.
    replies = iter([*(f"<tool_call>\n{as_text(call)}\n</tool_call>" for call in calls), "Done."])

    def scripted(prompts, *_, **__):
        tokens = tokenizer.encode(next(replies) + tokenizer.eos_token)
        return [list(tokens) for _ in prompts], None, None

    class Scored(Exception):
        pass

    def stop_at_the_rewards(*arguments, calculate=trainer._calculate_rewards):
        raise Scored(calculate(*arguments).flatten().tolist(), arguments[2][0])

    monkeypatch.setattr(trainer, "_generate_single_turn", scripted)
    monkeypatch.setattr(trainer, "_calculate_rewards", stop_at_the_rewards)
    with pytest.raises(Scored) as scored:
        trainer.train()
    rewards, conversation = scored.value.args
    assert rewards == pytest.approx([score, score])
    assert [m["content"] for m in conversation if m["role"] == "tool"] == texts[1:]


@pytest.mark.slow
def test_the_example_trains(tmp_path):
    script = Path(__file__).parents[2] / "examples/adapters/trl_grpo.py"
    output = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert output.count("rewards/dispute_classify_dispute/mean") == 1
