"""Agents such as a user would write, for `--agent support.own_agents:Class`."""

import os
import signal
from pathlib import Path

import numpy as np


class Cautious:
    """Lends on the strength of one figure, and answers with a NumPy number."""

    def reset(self, instructions, tools):
        pass

    def act(self, obs):
        dscr = obs.to_dict()["application_features"][4]
        return {"decision": np.int64(0 if dscr > 0.5 else 2)}


class Chatty(Cautious):
    def reset(self, instructions, tools):
        print("thinking aloud")


class Crashing(Cautious):
    def act(self, obs):
        raise RuntimeError(f"could not log in with {os.environ.get('OTHER_API_KEY')}")


class KilledOnce(Cautious):
    """Kills its own process in the middle of an episode, once for each KHATA_TEST_MARK file."""

    turns = 0

    def act(self, obs):
        self.turns += 1
        if self.turns == 70 and (mark := os.environ.get("KHATA_TEST_MARK")):
            try:
                Path(mark).touch(exist_ok=False)
            except FileExistsError:
                return super().act(obs)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().act(obs)
