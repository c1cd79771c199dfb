"""The names that earlier releases had, forwarded to today's, so that old programs and pickles still work."""

import rally_agents.bots  # noqa: F401 (its old modules become its attributes)
from rally_env.compat import Forwarder, moved_into

MODULES = {
    **moved_into("rally_agents.arena.matches", "dispatch log match playing recording referee sealing"),
    **moved_into("rally_agents.arena.reporting", "charts reports runs tables"),
    **moved_into("rally_agents.arena.scoring", "ratings statistics tally"),
    **moved_into("rally_agents.bots.external", "answers guest language_model program remote"),
    **moved_into("rally_agents.bots.games", "machbox rabbit"),
    **moved_into("rally_agents.bots.networks", "botfile neural onnx_graph onnx_network"),
    **moved_into("rally_agents.bots.networks", "sb3_spaces sb3_zip shipped sparse"),
    **moved_into("rally_agents.training.algorithm", "advantages kernels ppo rollout soap"),
    **moved_into("rally_agents.training.hardware", "devices ranks"),
    **moved_into("rally_agents.training.networks", "exporting module_policy policy symmetry"),
    **moved_into("rally_agents.training.sb3", "vec_env"),
    **moved_into("rally_agents.training.selfplay", "league pool rewards"),
    "rally_agents.bots.network": "rally_agents.bots.networks.mlp",
    "rally_agents.envs.tables": "rally_agents.envs.learners",
    "rally_agents.serving.export": "rally_agents.export.onnx",
    "rally_agents.serving.javascript": "rally_agents.export.javascript",
    "rally_agents.training.levels": "rally_agents.training.games.machbox",
}
NAMES = {
    "rally_agents.bots.machbox.focus:Table": "rally_agents.bots.games.machbox.focus:Dimensions",
    "rally_agents.envs.tables:Tables": "rally_agents.envs.learners:LearnerBatch",
}

Forwarder(MODULES, NAMES).install()
