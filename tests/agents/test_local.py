import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.command import khata, stored_episodes, stored_summary, succeeds, wait_until
from support.transformers_server import SMALL_MODEL, transformers_server

from khata.agents.batching import Batcher
from khata.agents.model import ModelSettings, StoppedError, load_model
from khata.core.agent import GiveUp


def test_calls_that_wait_together_are_batched_and_each_gets_its_own_answer():
    sizes, release = [], threading.Event()

    def double(numbers):
        sizes.append(len(numbers))
        release.wait()
        return [2 * number for number in numbers]

    batcher = Batcher(double)
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(batcher, number) for number in range(8)]
        wait_until(lambda: sizes and all(call.running() for call in calls))
        release.set()
    batcher.close()
    assert [call.result() for call in calls] == list(range(0, 16, 2))
    assert len(sizes) < 8


def test_a_batch_that_crashes_raises_in_its_caller_and_the_next_one_runs():
    batcher = Batcher(lambda numbers: [1 / number for number in numbers])
    with pytest.raises(ZeroDivisionError):
        batcher(0)
    assert batcher(2) == 0.5
    batcher.close()


def test_closing_leaves_no_caller_waiting():
    batcher, ended = Batcher(list), []

    def ask():
        with contextlib.suppress(StoppedError):
            batcher(1)
        ended.append(True)

    for close_first in False, False, True:
        if close_first:
            batcher.close()
        threading.Thread(target=ask, daemon=True).start()
    wait_until(lambda: len(ended) == 3, patience=60)
    with pytest.raises(StoppedError):
        batcher(1)


@pytest.mark.slow
def test_a_batch_on_the_cached_prefix_says_what_plain_generation_says(tmp_path):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    # In float32, rounding cannot tip the choice of a token.
    plain = transformers.AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype="float32")
    plain.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    questions = ["Hi!", "What is the capital of France?", "Name a fruit. " * 9, "Who are you?"]
    systems = ["You are Asha. Be brief.", "You are Ravi, a banker from Pune."] * 2
    chats = [
        [{"role": "system", "content": system}, {"role": "user", "content": question}]
        for system, question in zip(systems, questions, strict=True)
    ]

    model = load_model(ModelSettings(name=str(tmp_path), max_tokens=12, temperature=0))
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda chat: model.complete(chat, []), chats))
    with pytest.raises(GiveUp, match="context length"):
        model.complete([chats[0][0], {"role": "user", "content": "word " * 9000}], [])
    model.close()

    for chat, reply in zip(chats, replies, strict=True):
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        length = prompt["input_ids"].shape[1]
        written = plain.generate(**prompt, max_new_tokens=12)[0, length:]
        assert reply.content == tokenizer.decode(written, skip_special_tokens=True)
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (length, len(written))
        assert reply.usage.cached_tokens > 0


def play_a_small_model(folder, episodes, *more):
    short = "--option", "brief=true", "--max-tokens", 6, "--temperature", 0, "--episodes", episodes
    succeeds("eval", "credit/task1", "--model", SMALL_MODEL, *short, "--out", folder, *more)
    (row,) = stored_summary(folder)["results"]
    assert (row["episodes"], row["failed"], row["stopped"]) == (episodes, 0, {})
    assert row["usage"]["calls"] >= 50 * episodes
    assert row["usage"]["estimated"] == 0
    assert all(all(episode["actions"]) for episode in stored_episodes(folder))
    succeeds("replay", folder)


@pytest.mark.slow
def test_a_real_model_plays_whole_episodes_locally(tmp_path):
    play_a_small_model(tmp_path, 2)


@pytest.mark.slow
def test_a_real_model_plays_a_whole_episode_behind_a_real_server(tmp_path):
    with transformers_server() as url:
        play_a_small_model(tmp_path, 1, "--base-url", url)


@pytest.mark.slow
def test_a_folder_with_no_model_stops_the_run_with_the_cause(tmp_path):
    result = khata("eval", "credit/task1", "--model", tmp_path, "--out", tmp_path / "run")
    assert result.code == 1
    assert "Cannot load" in result.err
