"""Reading the move in a language model's reply."""

import json

import pytest

import rally_env
from rally_agents import NoLegalAnswer, read_move

ACTIONS = [*rally_env.variant("machbox").action_names, *rally_env.variant("rabbit").action_names]
LEGAL = [
    *("forward", "end_turn", "play:turn:left", "play:turn_left", "play:nitro_3", "discard:nitro_3"),
    *("heading:-10", "heading:10", "aim:100"),
]
WRAPPINGS = [
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("forward", "forward"),
        ("… MOVE: forward", "forward"),
        ("MOVE: forward<|im_end|>\n<|endoftext|>", "forward"),
        ('{"action": "forward"}</s><pad>', "forward"),
        ("I could go forward, but no.\r\n\r\n**Move:** `END_TURN`.\r\n", "end_turn"),
        ("Action: weigh the lanes\nThe left is free. Final answer: MOVE: <forward>", "forward"),
        ("MOVE: forward\nYes, I am sure.\n```\nMOVE: forward\n```", "forward"),
        ("MOVE:\nplay:turn:left", "play:turn:left"),
        ("MOVE: play:turn\\_left", "play:turn_left"),
        ("MOVE: discard `nitro_3`", "discard:nitro_3"),
        ('```json\n{"why": "forward is slow", "action": "end_turn"}\n```', "end_turn"),
        ("MOVE: heading: −10.", "heading:-10"),
        ("heading:+10", "heading:10"),
    ],
)
def test_the_move_that_a_reply_ends_with_is_read(reply, move):
    assert read_move(reply, LEGAL, ACTIONS) == move


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "names no action"),
        ("Either forward or end_turn.", "names no action"),
        ("I will not play forward.", "names no action"),
        ("If I pick **forward** I am hit, so it is better to", "names no action"),
        ("Worst move: forward", "names no action"),
        ("I would never say MOVE: forward", "names no action"),
        ("~~MOVE: forward~~", "names no action"),
        ('{"rejected": {"action": "forward"}}', "names no action"),
        ("MOVE: forward\nNo, wait, that is a mistake.", "does not end with its move"),
        ("MOVE: forward\nMOVE: end_turn", "several actions: forward, end_turn"),
        ('{"action": "forward", "action": "end_turn"}', "several actions"),
        ("MOVE: not forward", "'not forward' is not legal"),
        ("MOVE: forward?", "is not legal"),
        ("MOVE: forward or end_turn", "is not legal"),
        ("MOVE: nitro_3", "'nitro_3' is not legal"),
        ("MOVE: play turn left", "is not legal"),
        ("MOVE: forward\nMOVE: turbo", "'turbo' is not legal"),
        ("MOVE: play:sand", "'play:sand' is not legal"),
        ("MOVE: aim:1000", "'aim:1000' is not legal"),
        ("MOVE: heading:10.5", "is not legal"),
        ("MOVE: heading - 10", "is not legal"),
    ],
)
def test_no_move_is_guessed(reply, cause):
    with pytest.raises(NoLegalAnswer, match=cause):
        read_move(reply, LEGAL, ACTIONS)


def test_an_illegal_action_is_not_taken_for_a_legal_one_that_is_spelt_alike():
    with pytest.raises(NoLegalAnswer, match="'play:turn:left' is not legal"):
        read_move("MOVE: play:turn:left", ["play:turn_left"], ACTIONS)


@pytest.mark.parametrize(("opening", "closing"), WRAPPINGS)
def test_thinking_is_set_aside_however_long_it_is(opening, closing):
    thought = "Hmm. " * 10_000 + "\nMOVE: forward\n"
    for start in (opening, ""):
        assert read_move(f"{start}{thought}{closing}MOVE: end_turn", LEGAL) == "end_turn"
    for reply in (f"{opening}{thought}", f"{opening}{thought}{closing}"):
        with pytest.raises(NoLegalAnswer, match="names no action"):
            read_move(reply, LEGAL)


@pytest.mark.parametrize("filler", ["\n", " ", "*", ". ", "move:\n", "<", "{"])
def test_a_long_run_of_one_sign_is_read(filler):
    """A reader whose time grew as the square of the length would take many minutes."""
    assert read_move(filler * (200_000 // len(filler)) + "\nSo.\nMOVE: forward", LEGAL) == "forward"


def test_every_action_is_read_as_itself():
    for form in ("{}", "MOVE: `{}`", '{{"action": "{}"}}'):
        assert [read_move(form.format(name), ACTIONS) for name in ACTIONS] == ACTIONS


ODD_NAMES = [
    *("move:2", "move:22", "2", "action:draw", "answer: yes", "my move:a1", "stop. move:3", "move:move:1"),
    *("*", "_gap", "`x`", "#1", "<think>", "</s>", '{"move": "2"}', "e2-e4", "1×6", "pass.", "it's", "move"),
]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_name_that_looks_like_a_label_or_markup_is_read_as_itself(name):
    replies = [name, f" {name}\n", f"MOVE: {name}", f"<think>Hm.</think>So.\nMOVE: {name}<|im_end|>"]
    replies += [json.dumps({"action": name}), f"<think>Hm.</think>{name}"]
    assert [read_move(reply, ODD_NAMES) for reply in replies] == [name] * len(replies)


def test_a_name_that_begins_like_a_label_is_never_read_as_its_end():
    legal = ["move:1", "move:2", "3"]
    assert {read_move(reply, legal) for reply in ("**MOVE: `move:2`.**", "Move: MOVE:2", "MOVE: move 2")} == {
        "move:2"
    }
    for reply in ("move:3", "MOVE: move:3"):
        with pytest.raises(NoLegalAnswer, match="'move:3' is not legal"):
            read_move(reply, legal, ["move:3"])
    with pytest.raises(NoLegalAnswer, match="several actions: move:1, move:2"):
        read_move("MOVE: move:1\nMOVE: move:2", legal)
