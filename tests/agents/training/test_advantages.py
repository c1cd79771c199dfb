import numpy as np
import pytest

from rally_agents.training.algorithm.advantages import seat_advantages


def slow_advantages(movers, values, rewards, discounts, last_values, gamma, gae_lambda):
    """Textbook GAE for one game slot, summed forward along each seat's own decisions."""

    def next_decision(step):
        seat, earned, discount = movers[step], 0, 1
        for later in range(step, len(movers)):
            if later > step and movers[later] == seat:
                return earned, discount, values[later], later
            earned += discount * rewards[later, seat]
            discount *= discounts[later]
        return earned, discount, last_values[seat], None

    def advantage(step):
        earned, discount, value, later = next_decision(step)
        error = earned + discount * gamma * value - values[step]
        return error + (0 if later is None else discount * gamma * gae_lambda * advantage(later))

    return [advantage(step) for step in range(len(movers))]


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize(("gamma", "gae_lambda"), [(1, 0.9), (0.95, 0.5), (0.9, 1)])
def test_advantages_match_a_slow_reference(players, gamma, gae_lambda):
    rng = np.random.default_rng(players)
    movers, values = rng.integers(players, size=(40, 30)), rng.normal(size=(40, 30))
    rewards, ended = rng.normal(size=(40, 30, players)), rng.random((40, 30)) < 0.08
    discounts = rng.choice([1, 1, 0.9], (40, 30)) * ~ended
    last_values = rng.normal(size=(30, players))
    advantages, _ = seat_advantages(movers, values, rewards, discounts, last_values, gamma, gae_lambda)
    for game in range(30):
        columns = [array[:, game] for array in (movers, values, rewards, discounts)]
        assert advantages[:, game] == pytest.approx(
            slow_advantages(*columns, last_values[game], gamma, gae_lambda)
        )


def test_the_losers_moves_earn_the_loss():
    movers, rewards = np.array([[0], [1], [1], [0]]), np.zeros((4, 1, 2))
    rewards[3] = [1, -1]
    ended = np.array([[False], [False], [False], [True]])
    advantages, first_returns = seat_advantages(
        movers, np.zeros((4, 1)), rewards, ~ended, np.full((1, 2), 9.0), 1, 1
    )
    assert advantages[:, 0].tolist() == [1, -1, -1, 1]
    assert first_returns.tolist() == [[1, -1]]
