"""A game and its bots as an npm package. docs/javascript.md describes what is written."""

from rally_agents.export.javascript.package import export_js, package_files

__all__ = ["export_js", "package_files"]
