"""What programs are written against, as plain data. `python -m tests.public_api` prints it."""

import importlib
import inspect
import json
import re
import tempfile

import typer
import wasmtime

import rally_env
from rally_agents.cli import app
from rally_agents.export.javascript import export_js
from rally_agents.serving.app import create_app

MODULES = [
    "rally_env",
    "rally_env.authoring",
    "rally_agents",
    "rally_agents.arena",
    "rally_agents.bots",
    "rally_agents.bots.games.machbox",
    "rally_agents.bots.games.rabbit",
    "rally_agents.envs",
    "rally_agents.export.javascript",
    "rally_agents.training",
]
OTHERS = {
    "rally_env.machbox_v0": ["env", "raw_env", "parallel_env"],
    "rally_env.machbox_v1": ["env", "raw_env", "parallel_env"],
    "rally_env.rabbit_v0": ["env", "raw_env", "parallel_env"],
    "rally_env.adapters.aec": ["RallyEnv"],
    "rally_env.openspiel": ["state_from"],
    "rally_agents.bots.games.machbox.rewards": ["racer", "beginner", "opportunist"],
    "rally_agents.config": ["Config", "read_config"],
    "rally_agents.bots.networks.neural": ["NeuralBot"],
    "rally_agents.serving.app": ["create_app"],
    "rally_agents.export.onnx": ["export_onnx"],
    "rally_agents.export.web": ["export_web"],
}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("rally_")


def exported():
    names = {module: importlib.import_module(module).__all__ for module in MODULES} | OTHERS
    return {
        f"{module}:{name}": getattr(importlib.import_module(module), name)
        for module in names
        for name in names[module]
    }


def parameters(thing):
    """Each one's name, kind, and whether it is required; None for what is not a function of ours."""
    thing = thing.__init__ if inspect.isclass(thing) else thing
    if not (inspect.isroutine(thing) and callable(thing) and is_ours(thing)):
        return None
    return [
        [each.name, each.kind.name, each.default is each.empty]
        for each in inspect.signature(thing).parameters.values()
    ]


def describe():
    """The names and arguments in Python, the command's flags, and the server's routes and keys."""
    api = {}
    for name, thing in exported().items():
        api[name] = parameters(thing)
        for owner in filter(is_ours, thing.__mro__) if inspect.isclass(thing) else ():
            members = {*vars(owner), *vars(owner).get("__annotations__", ())}
            api |= {
                f"{name}.{each}": parameters(getattr(thing, each, None)) for each in members if each[0] != "_"
            }
    for name, command in typer.main.get_command(app).commands.items():
        api |= {f"rally {name} {flag}": None for option in command.params for flag in option.opts}
    schema = create_app().openapi()
    api |= {f"{method} {path}": None for path, methods in schema["paths"].items() for method in methods}
    for name, model in schema["components"]["schemas"].items():
        api |= {f"json {name}.{key}": None for key in model.get("properties", ())}
    return api


def javascript():
    """The members that an exported package's types declare, and what its WebAssembly module exports."""
    for game in ("machbox", "rabbit"):
        with tempfile.TemporaryDirectory() as folder:
            package = export_js("random", rally_env.variant(game), folder).parent
            module = wasmtime.Module(wasmtime.Engine(), (package / "rules.wasm").read_bytes())
            types = (package / "index.d.ts").read_text(encoding="utf-8")
        yield from (f"wasm {game} {export.name}" for export in module.exports)
        for owner, body in re.findall(r"^export (?:interface|class) (\w+)[^{]*{$(.*?)^}", types, re.M | re.S):
            yield from (
                f"js {owner}.{name}" for name in re.findall(r"^  (?:readonly )?(\w+)[?(:]", body, re.M)
            )
        yield from (f"js {name}" for name in re.findall(r"^export \w+ (\w+)", types, re.M))


if __name__ == "__main__":
    api = sorted((describe() | dict.fromkeys(javascript())).items())
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in api) + "\n}")
