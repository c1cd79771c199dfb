"""A sweep with Optuna, which prunes the runs that fall behind. It needs `pip install optuna`.

python examples/optuna_sweep.py [decisions a trial] [trials]
"""

import sys
import tempfile

import optuna

from rally_agents.training import Evaluation, train

STEPS = int(float(sys.argv[1]) if sys.argv[1:] else 4e6)
EVERY = STEPS // 4


def objective(trial: optuna.Trial) -> float:
    def report(evaluation: Evaluation) -> bool:
        trial.report(evaluation.win_rate, evaluation.steps // EVERY)
        return not trial.should_prune()

    ppo = {
        "games": 256,
        "learning_rate": [trial.suggest_float("learning_rate", 3e-4, 2e-2, log=True), 0],
        "entropy": trial.suggest_float("entropy", 0.003, 0.2, log=True),
    }
    with tempfile.TemporaryDirectory() as folder:
        config = {"game": "machbox", "steps": STEPS, "ppo": ppo, "report": {"steps": EVERY}}
        last = train(config, folder, report, quiet=True).curve[-1]
    if last.steps < STEPS:
        raise optuna.TrialPruned
    return last.win_rate


if __name__ == "__main__":
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(2),
    )
    study.optimize(objective, n_trials=int(sys.argv[2]) if sys.argv[2:] else 12)
    print(f"The best trial beats greedy in {study.best_value:.0%} of games, with {study.best_params}.")
