"""The evaluation runner beside Inspect, its use of a slow server, its memory and its statistics.

Name parts to run only those: python -m benchmarks.evaluation calls slots memory statistics
"""

import contextlib
import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import variance

import khata
from benchmarks.timing import Result, Workload, command_usage, rates, report
from khata.agents.model import ModelSettings
from khata.core.agent import Stateless, score
from khata.core.ladder import Band
from khata.evaluation.compare import judge
from khata.evaluation.lineup import make_plan
from khata.evaluation.runner import Limits, evaluate
from tests.support.model_server import call, model_server, say

TASK = "investigation/task_easy"
LOOKUPS = {"instant": 7, "short": 1}
SLOW_SECONDS = 0.2
SLOTS = 64
REPORT = {
    "primary_suspect": "A100",
    "associates": [],
    "case_type": "card_scheme",
    "evidence_summary": "A guess.",
}


def script(request):
    """Reads the first alert's account a few times, reports, and then has nothing more to say."""
    if request.body["model"] == "slow":
        time.sleep(SLOW_SECONDS)
        return say("Decision: REJECT")
    made, lookups = len(request.messages) // 2 - 1, LOOKUPS[request.body["model"]]
    if made < lookups:
        account = request.messages[1]["content"].partition("Alerts:")[2].split()[0]
        return call((("lookup_account", "query_transactions")[made % 2], {"account_id": account}))
    return call(("submit_report", REPORT)) if made == lookups else say("Done.")


def serve(pipe) -> None:
    with model_server(script, keep_requests=False) as server, contextlib.suppress(EOFError):
        pipe.send(server.url)
        pipe.recv()


def play(url: str, model: str, task: str, episodes: int, concurrency: int) -> int:
    plan = make_plan([task], models=[ModelSettings(name=model, base_url=url)], episodes=episodes)
    with tempfile.TemporaryDirectory() as folder:
        summary, _ = evaluate(plan, Path(folder), Limits(concurrency), baselines=False)
    assert summary.complete
    return summary.spent.calls


def inspect_workload(url: str, episodes: int, concurrency: int) -> Workload:
    """The same cases, tools and replies in Inspect's own tool loop, with its display off."""
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
    from inspect_ai.scorer import Score, mean, scorer
    from inspect_ai.solver import solver
    from inspect_ai.tool import ToolDef, ToolParams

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

    def run() -> int:
        samples = [Sample(str(seed)) for seed in range(episodes)]
        with tempfile.TemporaryDirectory() as folder:
            (log,) = inspect_ai.eval(
                inspect_ai.Task(samples, solver=investigate(), scorer=final()),
                model=get_model(
                    "openai-api/local/instant", base_url=url, api_key="none", memoize=False
                ),
                max_connections=concurrency,
                display="none",
                log_dir=folder,
                log_realtime=False,
            )
        assert log.status == "success", log.error
        return episodes * (LOOKUPS["instant"] + 2)

    return run


def calls(url: str) -> Iterator[Result]:
    ours, theirs = rates(
        lambda: play(url, "instant", TASK, 100, 16), inspect_workload(url, 100, 16), rounds=3
    )
    name = "model calls a CPU second, beside Inspect"
    yield Result(name, f"{ours:,.0f}", f"{theirs:,.0f}", ours / theirs, Band(low=2))


def slots(url: str) -> Iterator[Result]:
    """By the clock on the wall, from the start of the run to its summary."""
    play(url, "instant", TASK, 1, 1)
    khata.make("credit/task3").reset(0)
    start = time.perf_counter()
    made = play(url, "slow", "credit/task3", 2 * SLOTS, SLOTS)
    busy = made * SLOW_SECONDS / (time.perf_counter() - start)
    yield Result("slots busy at 200 ms", f"{busy:.1f}", f"{SLOTS}", busy / SLOTS, Band(low=0.9))


def memory(url: str) -> Iterator[Result]:
    """Of the whole command, its report included."""
    peaks = []
    for episodes in 1_000, 10_000:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "khata.cli", "eval", TASK, "--model", "short"]
            command += ["--base-url", url, "--episodes", str(episodes), "--out", folder]
            peaks.append(command_usage(*command).peak_mib)
    few, many = peaks
    name = "peak memory, 10,000 episodes beside 1,000"
    yield Result(name, f"{many:.0f} MiB", f"{few:.0f} MiB", many / few, Band(high=1.1))


class Slipping(Stateless):
    """The oracle, but one decision in ten is drawn at random."""

    def __init__(self, env, luck: int) -> None:
        self._oracle, self._random = env.ladder().rung("oracle").agent(env), random.Random(luck)

    def act(self, obs):
        slips = self._random.random() < 0.1
        return {"decision": self._random.randrange(3)} if slips else self._oracle.act(obs)


def statistics(url: str) -> Iterator[Result]:
    env = khata.make("credit/task3")

    def scores(agent, seeds):
        return [score(env, agent, seed, "test") for seed in seeds]

    def gaps(a, b):
        return [of_b - of_a for of_a, of_b in zip(a, b, strict=True)]

    twins, declared = (Slipping(env, 1), Slipping(env, 2)), 0
    for first in range(0, 1000 * 20, 20):
        _, verdict = judge([gaps(*(scores(twin, range(first, first + 20)) for twin in twins))])
        declared += verdict.kind in ("a", "b")
    name = "equal credit agents called different, on 20 seeds"
    yield Result(name, f"{declared}", "1,000", declared / 1000, Band(high=0.06))

    rungs = (env.ladder().rung(name).agent(env) for name in ("reference", "oracle"))
    a, b = (scores(agent, range(1000)) for agent in rungs)
    # The episodes that a comparison needs are in proportion to the variance of its difference.
    paired, unpaired = variance(gaps(a, b)), variance(a) + variance(b)
    name = "variance of oracle minus reference, unpaired beside paired"
    yield Result(name, f"{paired:.4f}", f"{unpaired:.4f}", unpaired / paired, Band(low=2))


def main() -> None:
    parts = {part.__name__: part for part in (calls, slots, memory, statistics)}
    ours, theirs = multiprocessing.Pipe()
    # In a process of its own, the server's work is on neither side's clock.
    multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True).start()
    url = ours.recv()
    report("Evaluation", [row for name in sys.argv[1:] or parts for row in parts[name](url)])


if __name__ == "__main__":
    main()
