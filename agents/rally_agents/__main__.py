from rally_agents.cli import main

main()
