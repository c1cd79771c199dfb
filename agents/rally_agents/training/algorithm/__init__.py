"""PPO for games of several seats: rollouts, advantages and the loss."""
