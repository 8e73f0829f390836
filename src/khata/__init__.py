"""Environments that train and grade AI agents on Indian small-business finance."""

from khata.core.agent import Agent
from khata.core.errors import KhataError
from khata.core.observation import Observation
from khata.core.registry import make, tasks

__all__ = ["Agent", "KhataError", "Observation", "make", "tasks"]
