"""Online play, with a script in the model's place."""

import functools
import itertools

import pytest
from support.servers import serving

import khata
from khata.agents.reflection import MemoryBank
from khata.core.errors import UsageError
from khata.core.remote import RemoteEnv
from khata.training.rollouts import Rollouts
from khata.training.tokens import Chat

pytestmark = pytest.mark.slow  # for the tokenizer

DECISIONS = ("APPROVE", "CONDITIONAL", "REJECT")
LOCAL = functools.partial(khata.make, "credit/task3", brief=True)


def script(chat, decisions=DECISIONS):
    """Reads one record, then gives each seat its own decision."""

    def write(prompts):
        replies = []
        for prompt, decision in zip(prompts, itertools.cycle(decisions)):
            said = f'submit_decision("{decision}", "{"Weighed. " * 7}")'
            said = said if "Bank credits" in chat.text(prompt) else "get_financial_report()"
            replies.append(chat.tokenizer.encode(said + "</s>"))
        return replies

    return write


@pytest.fixture
def chat(tokenizer):
    return Chat(tokenizer, 2048, 64)


def test_a_forks_reward_is_its_return_with_the_reference_finishing(chat):
    lanes = Rollouts([LOCAL], chat, 3, None, None, first_seed=5)
    talks = lanes.play(1, script(chat))
    env = LOCAL()
    teacher, obs = env.curriculum().teacher(env), env.reset(5)
    while not (obs.fresh and obs.text in chat.text(talks[0].prompt)):
        obs = env.step(teacher.act(obs))
    so_far = env.episode.book["total_reward"]
    for talk in talks:
        twin = env.fork()
        teacher, (_, obs) = env.curriculum().teacher(twin), map(twin.step, talk.replies)
        while not obs.done:
            obs = twin.step(teacher.act(obs))
        assert talk.reward == pytest.approx(twin.metrics()["total_reward"] - so_far)
    assert len({talk.reward for talk in talks}) > 1


def test_only_the_models_own_tokens_are_trained_on(chat):
    talk = Rollouts([LOCAL], chat, 2, None, None, 0).play(1, script(chat))[0]
    assert chat.text(list(itertools.compress(talk.completion, talk.written))) == "".join(
        talk.replies
    )
    whole = chat.tokenizer.decode(talk.prompt + talk.completion)
    assert "get_financial_report()</s>\n<s>user\nBank credits" in whole
    assert "</s>\n<s>assistant\nsubmit_decision" in whole


def test_a_whole_episodes_reward_is_its_return(chat):
    (talk, _) = Rollouts([LOCAL], chat, 2, "episode", None, 9).play(1, script(chat, ["APPROVE"]))
    env = LOCAL()
    env.reset(9)
    while not env.done:
        for reply in talk.replies:
            env.step(reply)
    assert talk.reward == pytest.approx(env.metrics()["total_reward"])


def test_a_server_gives_the_same_groups(chat):
    def groups(maker):
        lanes = Rollouts([maker], chat, 3, None, None, 1)
        played = [lanes.play(2, script(chat)) for _ in range(2)]
        lanes.close()
        return played

    with serving(environment="credit", options={"brief": True}) as server:
        assert groups(functools.partial(RemoteEnv, server.url, "credit/task3")) == groups(LOCAL)


def test_lessons_from_the_models_own_episodes_reach_its_prompts(chat):
    bank = MemoryBank(lessons={})
    lanes = Rollouts([LOCAL], chat, 2, "episode", bank, 0)
    first, second = (lanes.play(1, script(chat, ["APPROVE"]))[0] for _ in range(2))
    assert "Lessons" not in chat.text(first.prompt)
    assert "Always reject with" in chat.text(second.prompt)


def test_a_conversation_never_outgrows_the_context(chat, tokenizer):
    size = len(Rollouts([LOCAL], chat, 2, "fork", None, 0).play(1, script(chat))[0].prompt)
    tight = Chat(tokenizer, size + 66, 64)
    talk = Rollouts([LOCAL], tight, 2, "fork", None, 0).play(1, script(chat))[0]
    assert talk.replies == ["get_financial_report()"]
    with pytest.raises(UsageError, match="no room for a reply"):
        Rollouts([LOCAL], Chat(tokenizer, size, 64), 2, "fork", None, 0).play(1, script(chat))


def test_a_reply_is_taught_after_the_prompt_that_play_would_give():
    from support.random_model import INST, fitted_tokenizer

    chat = Chat(fitted_tokenizer(INST), 2048, 64)
    said = [("system", "Rules."), ("user", "Case."), ("assistant", "Reply.")]
    prompt, reply = chat.taught([{"role": role, "content": text} for role, text in said])
    assert chat.tokenizer.decode(prompt) == "<s>[INST] Rules.\n\nCase.[/INST]"
    assert chat.tokenizer.decode(reply) == " Reply.</s>"
    assert chat.tokenizer.decode(chat.answer(reply, "More.")) == "[INST] More.[/INST]"
