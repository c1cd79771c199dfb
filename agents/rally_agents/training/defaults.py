"""The defaults that depend on a run's game, budget or machine. A value that the user has set stays."""

from rally_agents.bots.roster import default_opponent
from rally_agents.config import DEFAULT_MINUTES, Config, LeagueConfig, NetworkConfig, PPOConfig, ReportConfig
from rally_agents.training.game_checks import has_chance, has_progress, pace_of
from rally_agents.training.hardware.devices import usable_cores
from rally_agents.training.hardware.launching import LARGEST_TEAM, can_start_ranks
from rally_env import Batch, RallyError, Variant
from rally_env.core.registry import find_engine
from rally_env.core.relative import LOCAL

ENTROPY_WITHOUT_CHANCE = 0.4, 0.2
"""In a game with no chance, only the policy's own randomness keeps self-play from repeating a few games."""
GENTLE_LEARNING_RATE = 5e-4, 0.0
"""For a network that has been trained already, which the usual rate and entropy would set back."""
EARLY_SELVES = 2
STEPS_TO_RACE, MINUTES_TO_RACE = 1_000_000, 0.25
"""A shorter run barely learns to race, and its early selves would be too young to."""
NEW_RACER = {
    "learning_rate": (0.018, 0.0),
    "weight_decay": 0.2,
    "entropy": (0.08, 0.015),
    "progress_reward": 10.0,
    "progress_until": 1.0,
    "standstill_cost": 0.1,
}
"""For a new network on `local`. Ground gained on a rival shows which moves were good far sooner than the win
does. It is paid to the end, or self-play would learn to wait; and beside so large a reward, the usual cost of
a standstill would be too small to matter. Weight decay keeps the weights small, so that they go on
learning."""
SMALL_NETWORK, STEPS_TO_OUTGROW, MINUTES_TO_OUTGROW = (128, 64), 40_000_000, 10
"""In a shorter run these layers gain more by their speed than they lose by their size."""
SLOW_GAME = {"games": 128, "minibatch": 512, "keep": 1}
MOVES_AN_EVALUATION = 4000
LONG_GAME, LONG_GAME_DISCOUNT = 50, 0.98
"""Where a seat has more decisions than that and is paid on the way, far rewards would only add noise."""
SHORT_RUN, SHORT_SLOW_RUN, SHORT_MINUTES = 5_000_000, 500_000, 0.1
"""Budgets under which more processes cost more to start than they save. Modules and teachers are slow."""


def fill_in_defaults(config: Config, variants: list[Variant], variant: Variant) -> Config:
    """Fill in the budget, the threads and all that depends on the league's `variants` or the run's own."""
    is_race = any(map(has_progress, variants))
    has_time = not _is_shorter(config, STEPS_TO_RACE, MINUTES_TO_RACE)
    if learns_to_race := is_race and config.start_from is None and has_time:
        config = _for_new_racer(config)
    return config.overridden(
        minutes=None if config.steps else config.minutes or DEFAULT_MINUTES,
        threads=config.threads or _default_threads(config),
        temperature=float(config.imitation.magnet is not None) if config.temperature is None else None,
        report=_with_panel(config.report, variant),
        ppo=_ppo_for(config, variants, is_race),
        league=_with_early_selves(config, learns_to_race),
    )


def _is_shorter(config: Config, steps: int, minutes: float) -> bool:
    """Whether the run's budget is under the one of these two that is in the same unit."""
    return config.steps < steps if config.steps else (config.minutes or DEFAULT_MINUTES) < minutes


def _default_threads(config: Config) -> int:
    """One for each core of a rank's share, unless the run is too short to gain by them."""
    is_slow = config.network.module or config.imitation.teacher or find_engine(config.game).slowness > 1
    few_steps = SHORT_SLOW_RUN if is_slow else SHORT_RUN
    if _is_shorter(config, few_steps, SHORT_MINUTES) or not can_start_ranks():
        return 1
    return max(1, min(usable_cores(config.device) // (config.ranks or 1), LARGEST_TEAM))


def for_slow_game(config: Config, variant: Variant) -> Config:
    """The defaults where a move costs far more than learning from it, and evaluations must be brief."""
    moves, pays_on_the_way = pace_of(variant)
    is_long = pays_on_the_way and moves > LONG_GAME * variant.players
    games, usual = int(MOVES_AN_EVALUATION / moves), ReportConfig()
    sizes = {
        key: min(size, getattr(usual, key))
        for key, size in (("games", max(8, games)), ("final_games", max(50, 10 * games)))
        if getattr(config.report, key) == getattr(usual, key)
    }
    config = config.with_defaults({"ppo": SLOW_GAME | ({"gamma": LONG_GAME_DISCOUNT} if is_long else {})})
    return config.overridden(report=config.report.model_copy(update=sizes))


def _for_new_racer(config: Config) -> Config:
    """The defaults that learn a race soonest. They are only for the usual network, reward and optimiser."""
    network, ppo = config.network, config.ppo
    is_usual = network == NetworkConfig(hidden=network.hidden) and ppo.optimizer == "soap" and not ppo.reward
    if not is_usual or config.observation != LOCAL or config.imitation.is_on:
        return config
    is_short = _is_shorter(config, STEPS_TO_OUTGROW, MINUTES_TO_OUTGROW)
    return config.with_defaults({"ppo": NEW_RACER, "network": {"hidden": SMALL_NETWORK} if is_short else {}})


def _ppo_for(config: Config, variants: list[Variant], is_race: bool) -> PPOConfig:
    """Change the defaults that do not suit this game or this start."""
    ppo, usual, defaults = config.ppo, PPOConfig(), dict[str, object]()
    is_trained = config.start_from is not None
    if not is_race:  # or every round would be charged
        defaults |= {"standstill_cost": 0.0, "haste": 0.0}
    if not (is_race or Batch(variants[0], 1).counts()):
        defaults["auxiliary_weight"] = 0.0
        if ppo.reward is None and ppo.gamma == 1:  # PPO's own value is the outcome
            defaults["outcome_weight"] = 0.0
    if config.network.module:
        for key in {"outcome_weight", "auxiliary_weight"} & ppo.model_fields_set:
            if getattr(ppo, key):
                raise RallyError(f"ppo.{key}: a module has no output for it, only logits and a value")
        defaults |= {"haste": 0.0, "outcome_weight": 0.0, "auxiliary_weight": 0.0}
    if "entropy" not in ppo.model_fields_set:
        first, last = usual.entropy if any(map(has_chance, variants)) else ENTROPY_WITHOUT_CHANCE
        defaults["entropy"] = last if is_trained else first, last
    if is_trained:
        defaults["learning_rate"] = GENTLE_LEARNING_RATE
    return ppo.model_copy(update={key: defaults[key] for key in defaults.keys() - ppo.model_fields_set})


def _with_early_selves(config: Config, learns_to_race: bool) -> LeagueConfig:
    """Self-play alone forgets how to beat a plain racer, which is what a young network is."""
    league = config.league
    wants_them = learns_to_race and not (league.opponents or config.imitation.is_on or config.network.module)
    return league.model_copy(update={"early": EARLY_SELVES * wants_them}) if league.early is None else league


def _with_panel(report: ReportConfig, variant: Variant) -> ReportConfig:
    """Replace the default panel with the game's own default opponent, since not every game has `greedy`."""
    is_default = report.panel == ReportConfig().panel
    return report.model_copy(update={"panel": (default_opponent(variant),)}) if is_default else report
