"""The fine-tuning example, on a tiny model that is made here."""

import json
import re
import runpy
import sys

import pytest

import rally_env
from rally_agents import collect
from tests.helpers import ROOT

pytestmark = pytest.mark.slow
TEMPLATE = "{% for m in messages %}{{ m.content }} END {% endfor %}"


@pytest.fixture(autouse=True)
def _offline(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    save_tiny_model(tmp_path / "tiny")


def save_tiny_model(folder):
    """An untrained Llama that knows only the words of Rabbit's moves."""
    import tokenizers
    import torch
    import transformers

    words = ["?", "END", "MOVE:", *rally_env.variant("rabbit").action_names]
    vocabulary = tokenizers.models.WordLevel({word: index for index, word in enumerate(words)}, "?")
    tokenizer = tokenizers.Tokenizer(vocabulary)
    tokenizer.normalizer = tokenizers.normalizers.Replace(",", "")
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="END", chat_template=TEMPLATE
    ).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=len(words), eos_token_id=1, initializer_range=0.1, **sizes)
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


def test_a_model_that_only_forfeits_learns_to_play_legal_moves(tmp_path, monkeypatch, capsys):
    def forfeits_after(steps):
        (folder := tmp_path / f"after_{steps}").mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "argv", ["finetune_llm", str(tmp_path / "tiny"), str(steps), "4"])
        runpy.run_path(str(ROOT / "examples" / "finetune_llm.py"), run_name="__main__")
        assert (folder / "rabbit-model" / "model.safetensors").is_file()
        return int(re.search(r"It beats random .* forfeits (\d+)", capsys.readouterr().out)[1])

    assert (forfeits_after(1), forfeits_after(150)) == (4, 0)


def test_the_manuals_call_trains_on_the_answer_of_every_chat_however_long(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    collect("rabbit", ["greedy"], 1, "chats.jsonl", format="chat", max_rounds=1, system="Win. " * 1100)
    manual = (ROOT / "docs/language-models.md").read_text(encoding="utf-8")
    code, defined = re.search(r"# finetune.py\n(.*?)```", manual, re.DOTALL)[1], {}
    exec(code.replace("HuggingFaceTB/SmolLM2-135M-Instruct", "tiny"), defined)
    trainer, lines = defined["trainer"], (tmp_path / "chats.jsonl").read_text().splitlines()
    learnt = [[token for token in labels if token >= 0] for labels in trainer.train_dataset["labels"]]
    answers = [json.loads(line)["messages"][-1]["content"] + " END" for line in lines]
    assert trainer.processing_class.batch_decode(learnt) == answers
    assert (tmp_path / "tuned" / "model.safetensors").is_file()
