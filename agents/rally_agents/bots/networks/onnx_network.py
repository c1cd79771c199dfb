"""Any network but our own MLP, played through onnxruntime."""

import math
from typing import Any

import numpy as np

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.mlp import NEEDS_STATE, Outputs
from rally_env.core.state import Observation
from rally_env.support.extras import require_extra

_QUIET = 4


class OnnxNetwork:
    """An ONNX model that is ready to run. docs/formats.md gives its inputs and outputs."""

    def __init__(self, model: bytes) -> None:
        require_extra("export", "onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _QUIET
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common class
            raise BotError(f"onnxruntime cannot load it: {_gist(error)}") from None
        shapes = {port.name: port.shape[1:] for port in self._session.get_inputs()}
        outputs = {port.name for port in self._session.get_outputs()}
        is_sized = all(shape and all(isinstance(size, int) for size in shape) for shape in shapes.values())
        has_memory = "next_state" in outputs
        inputs = {"observation", "action_mask", *["state"] * has_memory}
        if not (is_sized and set(shapes) == inputs and "logits" in outputs):
            raise BotError("an ONNX model, but no bot file: rally_agents.save_bot makes one from a module")
        self.model, self.metadata = model, self._session.get_modelmeta().custom_metadata_map
        self._shape, self.has_value = shapes["observation"], "value" in outputs
        self.inputs, self.actions = math.prod(self._shape), shapes["action_mask"][0]
        self.state_size = shapes["state"][0] if has_memory else 0

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxNetwork, (self.model,)

    def logits(self, observations: Observation) -> np.ndarray:
        return self._run(["logits"], observations)[0]

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        logits, values = self._run(["logits", "value"], observations)
        return logits, values.ravel()

    def step(self, observations: Observation, states: np.ndarray) -> Outputs:
        names = ["logits", "next_state", *["value"] * self.has_value]
        logits, states, *values = self._run(names, observations, state=states)
        return Outputs(logits, values[0].ravel() if values else None, states)

    def _run(self, names: list[str], observations: Observation, **state: np.ndarray) -> list[np.ndarray]:
        if self.state_size and not state:
            raise BotError(NEEDS_STATE)
        widths = {"logits": self.actions, "value": 1, "next_state": self.state_size}
        shapes = [(len(observations), widths[name]) for name in names]
        if not len(observations):
            return [np.zeros(shape, np.float32) for shape in shapes]
        inputs = {
            "observation": np.asarray(observations, np.float32).reshape(len(observations), *self._shape),
            "action_mask": np.ones((len(observations), self.actions), np.int8),
        }
        try:
            outputs = self._session.run(names, inputs | state)
        except Exception as error:
            raise BotError(
                f"the ONNX model failed on {len(observations)} observations: {_gist(error)}"
            ) from None
        for name, output, shape in zip(names, outputs, shapes, strict=True):
            if output.shape != shape or np.isnan(output).any():
                raise BotError(f"the ONNX model's {name} should be {shape} numbers, and none of them NaN")
        return outputs


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
