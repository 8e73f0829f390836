"""Play MODEL_NAME on every task and print OpenEnv's log lines. See docs/server.md."""

import sys

from khata.cli import main

if __name__ == "__main__":
    main(["eval", "--agent", "llm", "--log-format", "openenv", "--episodes", "1", *sys.argv[1:]])
