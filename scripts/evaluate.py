"""The same as `rally arena`."""

import sys

from rally_agents.cli import main

if __name__ == "__main__":
    main(["arena", *sys.argv[1:]])
