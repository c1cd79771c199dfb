"""PPO for games of several seats: rollouts, advantages, the loss and the optimiser."""
