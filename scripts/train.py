"""The same as `rally train`."""

import sys

from rally_agents.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
