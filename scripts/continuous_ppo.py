"""Stock PPO learns Rabbit Rally's continuous actions. Prints its win rate against greedy."""

import gymnasium
import torch
import typer
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

RABBIT = "rally_agents:rally/Rabbit-v0"
FRESH_DEALS = 10**6


def win_rate(model: PPO, games: int) -> float:
    """Each deal is played from both seats."""
    wins = 0
    for seat in range(2):
        env = gymnasium.make(RABBIT, actions="continuous", seat=seat)
        for deal in range(games // 2):
            observation, over = env.reset(seed=FRESH_DEALS + deal)[0], False
            while not over:
                observation, reward, *endings, _ = env.step(model.predict(observation, deterministic=True)[0])
                over = any(endings)
            wins += float(reward) > 0
    return wins / games


def main(steps: int = 200_000, games: int = 1000) -> None:
    torch.set_num_threads(1)
    env = make_vec_env(RABBIT, 16, env_kwargs={"actions": "continuous", "progress_reward": 5})
    options = {"log_std_init": -1}
    model = PPO(
        "MlpPolicy", env, 1e-3, n_steps=256, batch_size=256, policy_kwargs=options, seed=0, device="cpu"
    )
    print(f"Untrained: {win_rate(model, games):.1%} of {games:,} games.")
    print(f"After {steps:,} steps: {win_rate(model.learn(steps), games):.1%}.")


if __name__ == "__main__":
    typer.run(main)
