import functools

import pytest

import rally_env
from rally_agents.export.javascript import export_js


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The folder of a package, which is written once."""

    @functools.cache
    def export(game, bot="ppo", **rules):
        return export_js(bot, rally_env.variant(game, **rules), tmp_path_factory.mktemp("js") / "bot").parent

    return export
