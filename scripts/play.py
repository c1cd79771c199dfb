"""The same as `rally play`."""

import sys

from rally_agents.cli import main

if __name__ == "__main__":
    main(["play", *sys.argv[1:]])
