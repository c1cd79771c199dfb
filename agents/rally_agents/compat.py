"""What keeps programs and pickles of earlier releases working: old names, and old objects' attributes."""

from typing import Any

from rally_agents.bots.networks.shipped import Weights
from rally_agents.bots.player import Player, bind
from rally_agents.bots.roster import bots_module
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_agents.envs.learners import LearnerBatch, Stream
from rally_agents.envs.setting import Setting
from rally_agents.envs.single import LearnerEnv
from rally_env.compat import Forwarder, moved_into

MODULES = {
    **moved_into("rally_agents.arena.matches", "dispatch log match playing recording referee sealing"),
    **moved_into("rally_agents.arena.reporting", "charts reports runs tables"),
    **moved_into("rally_agents.arena.scoring", "ratings statistics tally"),
    **moved_into("rally_agents.bots.external", "answers guest language_model program remote"),
    **moved_into("rally_agents.bots.games", "machbox rabbit"),
    **moved_into("rally_agents.bots.networks", "botfile neural onnx_graph onnx_network"),
    **moved_into("rally_agents.bots.networks", "sb3_spaces sb3_zip shipped sparse"),
    **moved_into("rally_agents.training.algorithm", "advantages kernels ppo rollout"),
    **moved_into("rally_agents.training.optimization", "soap"),
    **moved_into("rally_agents.training.hardware", "devices ranks"),
    **moved_into("rally_agents.training.networks", "exporting module_policy policy symmetry"),
    **moved_into("rally_agents.training.sb3", "vec_env"),
    **moved_into("rally_agents.training.selfplay", "league pool rewards"),
    "rally_agents.bots.network": "rally_agents.bots.networks.mlp",
    "rally_agents.bots.seating": "rally_agents.bots.runner",
    "rally_agents.envs.tables": "rally_agents.envs.learners",
    "rally_agents.serving.export": "rally_agents.export.onnx",
    "rally_agents.serving.javascript": "rally_agents.export.javascript",
    "rally_agents.training.levels": "rally_agents.training.games.machbox",
}
NAMES = {
    "rally_agents.bots.base:Analysis": "rally_agents.bots.analysis:Analysis",
    "rally_agents.bots.seating:Player": "types:SimpleNamespace",  # only pickles name these two
    "rally_agents.bots.seating:Seating": "types:SimpleNamespace",
    "rally_agents.bots.rabbit.weights:_misfit": "types:SimpleNamespace",  # and this
    "rally_agents.training.league:league_variants": "rally_agents.training.selfplay.tables:league_variants",
    "rally_agents.bots.answers:move_in": "rally_agents.bots.external.answers:read_move",
    "rally_agents.bots.machbox.focus:Table": "rally_agents.bots.games.machbox.focus:Dimensions",
    "rally_agents.envs.tables:Tables": "rally_agents.envs.learners:LearnerBatch",
}


def _upgrade_setting(setting: Setting, state: dict[str, Any]) -> None:
    """Up to 0.2, an environment held its bots unbound."""
    vars(setting).update(state)
    setting.bots[:] = [bot if isinstance(bot, Player) else bind(bot, setting.variant) for bot in setting.bots]


def _upgrade_env(env: LearnerEnv, state: dict[str, Any]) -> None:
    """Up to 0.2, it held an object for each rival's seat, in place of a runner."""
    rivals = state.pop("_rivals", None)
    vars(env).update(state)
    if rivals:
        games, players = (
            SingleGame(env.game),
            [bind(each.bot, env.setting.variant) for each in rivals.values()],
        )
        env._runner = runner = Runner(games, players, games.history, copies=False)
        for holder, (seat, old) in enumerate(rivals.items()):
            runner.holders[0, seat], runner._by_seat[0, seat] = holder, players[holder]
            runner._seeds[0, seat], runner.decisions[0, seat] = old._seed[0], old._decisions


def _upgrade_learners(learners: LearnerBatch, state: dict[str, Any]) -> None:
    """Up to 0.2, it held a `Seating` in place of a runner. 0.1 also kept its seeds and counts apart."""
    old = state.pop("_seating", None)
    vars(learners).update(state)
    if "_streams" not in state:
        kept = enumerate(zip(state["_seeds"], state["_dealt"], strict=True))
        learners._streams = [Stream(seed, slot, dealt - 1) if dealt else None for slot, (seed, dealt) in kept]
    if old:
        learners._runner = runner = Runner(learners.batch, learners.setting.bots)
        runner.holders, runner._seeds, runner.decisions = old.holders, old._seeds, old._decisions
        variant, copies = learners.setting.variant, getattr(old, "_copies", {})
        runner._by_seat = {place: bind(each.bot, variant) for place, each in old._players.items()}
        runner._by_holder = {
            holder: (runner.players[holder], bind(bot, variant)) for holder, bot in copies.items()
        }


def _upgrade_weights(weights: Weights, state: dict[str, Any]) -> None:
    """Up to 0.2, Rabbit's networks refused some rules, for which `pick` now names one more."""
    if state.pop("misfit", None):
        state["names"] = bots_module("rabbit").WEIGHTS.names
    vars(weights).update(state)


for _class, _upgrade in (
    (Weights, _upgrade_weights),
    (Setting, _upgrade_setting),
    (LearnerEnv, _upgrade_env),
    (LearnerBatch, _upgrade_learners),
):
    _class.__setstate__ = _upgrade  # type: ignore[union-attr]
Forwarder(MODULES, NAMES).install()
