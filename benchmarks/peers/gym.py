"""Random play of a Gymnasium environment, resets included. CartPole-v1 is the yardstick."""

import gymnasium
import numpy as np

from benchmarks.timing import Workload

CARTPOLE = "CartPole-v1"


def single(seed: int, env_id: str = CARTPOLE, steps: int = 10_000) -> Workload:
    env = gymnasium.make(env_id)
    env.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist()

    def run() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return run


def vector(seed: int, width: int, env_id: str = CARTPOLE, **options: object) -> Workload:
    envs = gymnasium.make_vec(env_id, width, **options)
    envs.reset(seed=seed)
    shape = min(max(200_000 // width, 50), 1000), width
    actions = np.random.default_rng(seed).integers(envs.single_action_space.n, size=shape)

    def run() -> int:
        for row in actions:
            envs.step(row)
        return actions.size

    return run
