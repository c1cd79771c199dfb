"""Fine-tune a small language model on `greedy`'s games of Rabbit, and then play it against `random`.

python examples/finetune_llm.py [model] [steps] [games]

It needs transformers and datasets. To finish in minutes on one CPU core, it plays on a short lake with a
short prompt, and trains only the model's top layers. The result is saved in `rabbit-model`.
"""

import sys
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer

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

    def prompt_tokens(self, messages: list[dict[str, str]]) -> Any:
        return self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )

    def loss(self, messages: list[dict[str, str]]) -> torch.Tensor:
        """The cross-entropy of the last message, which is the teacher's answer, and not of the prompt."""
        prompt = self.prompt_tokens(messages[:-1]).input_ids[0]
        text = messages[-1]["content"] + self.tokenizer.eos_token
        answer = torch.tensor(self.tokenizer.encode(text, add_special_tokens=False))
        logits = self.model(torch.cat([prompt, answer[:-1]])[None], logits_to_keep=len(answer)).logits[0]
        return torch.nn.functional.cross_entropy(logits, answer)

    def choose(self, position: dict[str, Any]) -> str:
        prompt = self.prompt_tokens(Prompter(**PROMPT).messages(position))
        tokens = self.model.generate(**prompt, max_new_tokens=16, do_sample=True, min_p=0.05)[0]
        reply = self.tokenizer.decode(tokens[prompt.input_ids.shape[1] :], skip_special_tokens=True)
        return read_move(reply, read_view(position).legal_actions())


def fine_tune(bot: LocalModel, chats: Any, steps: int) -> None:
    """Train on one batch of new chats a step, at a learning rate that falls to 0."""
    bot.model.requires_grad_(False)
    top = bot.model.model.layers[-LAYERS:].requires_grad_(True)
    optimizer = torch.optim.AdamW(top.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for step, batch in enumerate(chats.shuffle(seed=0).take(steps * BATCH).iter(BATCH), start=1):
        loss = torch.stack([bot.loss(messages) for messages in batch["messages"]]).mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(top.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        print(f"step {step}: loss {loss.item():.3f}", flush=True)


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", steps: str = "50", games: str = "30") -> None:
    collect(RABBIT, ["greedy"], games=BATCH * int(steps), out="rabbit.jsonl", format="chat", seed=1, **PROMPT)
    bot = LocalModel(model)
    fine_tune(bot, Dataset.from_json("rabbit.jsonl"), int(steps))
    bot.model.save_pretrained("rabbit-model")
    bot.tokenizer.save_pretrained("rabbit-model")
    torch.manual_seed(0)
    result = run_arena(RABBIT, [bot, "random"], int(games), seed=2)["bots"][0]
    print(
        f"It beats random in {result['win_rate']:.0%} ({result['low']:.0%} to {result['high']:.0%})", end=""
    )
    print(f" of {result['games']} games, and forfeits {sum(result['forfeits'].values())}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
