"""verifiers finds a taskset only by a top-level module name. This is `khata-verifiers`."""

from khata.adapters.verifiers import ChatHarness, KhataEnv, KhataTaskset

__all__ = ["ChatHarness", "KhataEnv", "KhataTaskset"]
