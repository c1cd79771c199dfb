"""Fine-tune a small language model with TRL on `greedy`'s games of Rabbit, and then play it against `random`.

python examples/finetune_llm.py [model] [steps] [games]

It needs trl. To finish in minutes on one CPU core, it plays on a short lake with a short prompt, and trains
only the model's top layers. The result is saved in `rabbit-model`.
"""

import sys
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

from rally_agents import Prompter, collect, read_move
from rally_agents.arena import run_arena
from rally_env import read_view, variant

RABBIT = variant("rabbit", distance=30)
PROMPT: dict[str, Any] = {"system": "Play Rabbit Rally.", "history": 0}
LAYERS, BATCH, LEARNING_RATE = 8, 4, 5e-4


class LocalModel:
    """A bot that asks a model in this process. It gets one try, so a reply with no legal move forfeits."""

    def __init__(self, name: str) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
        self.model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def choose(self, position: dict[str, Any]) -> str:
        prompt = self.tokenizer.apply_chat_template(
            Prompter(**PROMPT).messages(position), add_generation_prompt=True, return_tensors="pt"
        )
        tokens = self.model.generate(**prompt, max_new_tokens=16, do_sample=True, min_p=0.05)[0]
        reply = self.tokenizer.decode(tokens[prompt.input_ids.shape[1] :], skip_special_tokens=True)
        return read_move(reply, read_view(position).legal_actions())


def split_off_answer(chat: dict[str, Any]) -> dict[str, Any]:
    """In this form, TRL takes the loss on the answer alone."""
    return {"prompt": chat["messages"][:-1], "completion": chat["messages"][-1:]}


def fine_tune(name: str, file: str, steps: int, out: str) -> None:
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model.requires_grad_(False)
    model.model.layers[-LAYERS:].requires_grad_(True)
    chats = Dataset.from_json(file).map(split_off_answer, remove_columns="messages")
    config = SFTConfig(
        out,
        max_length=None,  # TRL would cut each chat at 1,024 tokens, and the answer comes last
        max_steps=steps,
        per_device_train_batch_size=BATCH,
        learning_rate=LEARNING_RATE,
        bf16=False,
        activation_checkpointing=False,
        save_strategy="no",
    )
    trainer = SFTTrainer(model, config, train_dataset=chats)
    trainer.train()
    trainer.save_model()


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", steps: str = "50", games: str = "30") -> None:
    collect(RABBIT, ["greedy"], games=BATCH * int(steps), out="rabbit.jsonl", format="chat", seed=1, **PROMPT)
    fine_tune(model, "rabbit.jsonl", int(steps), "rabbit-model")
    torch.manual_seed(0)
    result = run_arena(RABBIT, [LocalModel("rabbit-model"), "random"], int(games), seed=2)["bots"][0]
    print(
        f"It beats random in {result['win_rate']:.0%} ({result['low']:.0%} to {result['high']:.0%})", end=""
    )
    print(f" of {result['games']} games, and forfeits {sum(result['forfeits'].values())}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
