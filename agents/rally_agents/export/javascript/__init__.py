"""A game and a bot as an npm package. docs/javascript.md describes what is written."""

from rally_agents.export.javascript.package import export_js

__all__ = ["export_js"]
