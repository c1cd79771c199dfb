"""For people who train with Stable-Baselines3 themselves."""
