"""An episode as the log lines that OpenEnv's validators read."""

import json
from collections.abc import Iterator

from khata.core.registry import get_task
from khata.core.validation import clip
from khata.evaluation.records import Episode, Failure

_SUCCESS = 0.5
_LOWEST, _HIGHEST = 0.001, 0.999


def log_lines(record: Episode | Failure) -> Iterator[str]:
    task = get_task(record.task)
    yield f"[START] task={task.name} env={task.environment} model={clip(record.agent, 200)}"
    if isinstance(record, Failure):
        # The format has no word for "no score", so the error and the exit status say it.
        yield f"[STEP] step=1 action=null reward=0.00 done=true error={record.error}"
        yield f"[END] success=false steps=1 score={_LOWEST:.3f} rewards=0.00"
        return
    rewards = [f"{reward:z.2f}" for reward in record.rewards]
    for index, reward in enumerate(rewards):
        settled = index == len(record.actions)
        action = json.dumps(None if settled else record.actions[index], separators=(",", ":"))
        error = clip((record.stopped if settled else record.errors.get(index)) or "null", 300)
        done = json.dumps(index == len(rewards) - 1)
        yield f"[STEP] step={index + 1} action={action} reward={reward} done={done} error={error}"
    success, score = json.dumps(record.score >= _SUCCESS), min(max(record.score, _LOWEST), _HIGHEST)
    yield (
        f"[END] success={success} steps={len(rewards)} score={score:.3f}"
        f" rewards={','.join(rewards)}"
    )
