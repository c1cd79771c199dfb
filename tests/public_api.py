"""What programs are written against, as plain data. `python -m tests.public_api` prints it."""

import importlib
import inspect
import json

import typer

from rally_agents.cli import app
from rally_agents.serving.app import create_app

MODULES = [
    "rally_env",
    "rally_agents",
    "rally_agents.arena",
    "rally_agents.bots",
    "rally_agents.envs",
]
MODULES += ["rally_agents.training", "rally_agents.bots.machbox", "rally_agents.bots.rabbit"]
OTHERS = {
    "rally_env.machbox_v0": ["env", "raw_env"],
    "rally_env.rabbit_v0": ["env", "raw_env"],
    "rally_agents.config": ["Config", "read_config"],
    "rally_agents.bots.neural": ["NeuralBot"],
    "rally_agents.serving.app": ["create_app"],
    "rally_agents.serving.export": ["export_onnx"],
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
    if not (inspect.isroutine(thing) and is_ours(thing)):
        return None
    return [
        [each.name, each.kind.name, each.default is each.empty]
        for each in inspect.signature(thing).parameters.values()
    ]


def describe():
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
    return dict(sorted(api.items()))


if __name__ == "__main__":
    print(
        "{\n"
        + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in describe().items())
        + "\n}"
    )
