import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.scripts import ONE_OF_EACH, as_text, scripted_episode

pytestmark = pytest.mark.slow
USAGE = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}


def evaluate(task, reply, folder, **settings):
    import inspect_ai
    from inspect_ai.model import ModelUsage, get_model

    def counted(messages, tools, *_):
        output = reply(messages, tools)
        output.usage = ModelUsage(**USAGE)  # else Inspect downloads a tokenizer to count
        return output

    environment, _, name = task.partition("/")
    (log,) = inspect_ai.eval(
        f"khata/{environment}",
        task_args={"task": name, "episodes": 1, "split": "dev"},
        model=get_model("mockllm/model", custom_outputs=counted),
        log_dir=str(folder),
        display="none",
        **settings,
    )
    return log


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("task", ONE_OF_EACH)
def test_a_scripted_episode_gets_the_in_process_text_and_score(task, native, tmp_path):
    from inspect_ai.model import ModelOutput

    calls, texts, score = scripted_episode(task)
    remaining, heard = iter(calls), []

    def reply(messages, tools):
        heard.append(messages[-1].text)
        call = next(remaining)
        assert call[0] in [tool.name for tool in tools]
        if native:
            return ModelOutput.for_tool_call("mockllm", *call)
        return ModelOutput.from_content("mockllm", as_text(call))

    log = evaluate(task, reply, tmp_path)
    assert log.status == "success" and heard == texts[:-1]
    assert log.results.scores[0].metrics["mean"].value == pytest.approx(score)


def test_a_token_limit_settles_the_episode(tmp_path):
    from inspect_ai.model import ModelOutput

    def approve(*_):
        return ModelOutput.from_content("mockllm", "Decision: APPROVE")

    log = evaluate("credit/task1", approve, tmp_path, token_limit=60)
    score = log.samples[0].scores["episode_score"]
    assert score.metadata["turns"] == 5 and score.value < 0.05


def test_a_failed_model_is_an_error_and_not_a_score(tmp_path):
    def broken(*_):
        raise RuntimeError("the server is down")

    log = evaluate("credit/task1", broken, tmp_path)
    assert log.status == "error" and not log.samples[0].scores


def test_the_example_runs(tmp_path):
    from support.model_server import model_server, say

    script = Path(__file__).parents[2] / "examples/adapters/inspect_eval.sh"
    with model_server(lambda _: say("Decision: REJECT")) as server:
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MODEL": "openai-api/local/scripted",
            "LOCAL_BASE_URL": server.url,
            "LOCAL_API_KEY": "none",
        }
        command = [script, "--display", "plain"]
        output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
    assert server.count == 100 and b"mean" in output
