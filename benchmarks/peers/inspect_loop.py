"""The same cases, tools and replies in Inspect's own tool loop, with its display off."""

import tempfile

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef, ToolParams

import khata
from benchmarks.scripted_model import CONCURRENCY, INSTANT, TASK
from tests.support.model_server import USAGE


def as_tool(env, function):
    async def execute(**kwargs: object) -> str:
        return env.step({"tool_name": function["name"], "arguments": kwargs}).text

    parameters = ToolParams.model_validate(function["parameters"])
    for name, parameter in parameters.properties.items():
        parameter.description = parameter.description or name
    return ToolDef(execute, function["name"], function["description"], parameters).as_tool()


@solver
def investigate():
    async def solve(state, generate):
        env = khata.make(TASK)
        case = env.reset(int(state.input_text), "test").text
        state.messages = [
            ChatMessageSystem(content=env.instructions),
            ChatMessageUser(content=case),
        ]
        state.tools = [as_tool(env, tool["function"]) for tool in env.tools]
        state = await generate(state)
        assert env.done and env.metrics()["format_rate"] > 0.8
        state.store.set("score", env.state()["score"])
        return state

    return solve


@scorer(metrics=[mean()])
def final():
    async def read(state, target):
        return Score(value=state.store.get("score"))

    return read


def own_task(seeds: range) -> inspect_ai.Task:
    samples = [Sample(str(seed)) for seed in seeds]
    return inspect_ai.Task(samples, solver=investigate(), scorer=final())


def evaluate(task: inspect_ai.Task, url: str) -> int:
    """Play `task` against the scripted model, and return the number of calls made."""
    model = get_model(f"openai-api/local/{INSTANT}", base_url=url, api_key="none", memoize=False)
    with tempfile.TemporaryDirectory() as folder:
        (log,) = inspect_ai.eval(
            task,
            model=model,
            max_connections=CONCURRENCY,
            display="none",
            log_dir=folder,
            log_realtime=False,
        )
    assert log.status == "success", log.error
    (usage,) = log.stats.model_usage.values()
    return usage.output_tokens // USAGE["completion_tokens"]
