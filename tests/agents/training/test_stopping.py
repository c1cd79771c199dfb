"""A signal saves the run, and then has its usual effect. test_survival.py sends signals to real processes."""

import signal

import pytest

from rally_agents.training import monitor, resume, train
from rally_agents.training.run import Run

RECIPE = {
    "game": "rabbit",
    "steps": 640,
    "network": {"hidden": [4]},
    "ppo": {"games": 8, "rollout": 8},
    "report": {"games": 2},
}


@pytest.fixture
def send(monkeypatch):
    """Sets a signal's handler, and arranges for the signal to arrive after each run's next update."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    after_update = monitor.Monitor.after_update

    def send(number, handler):
        def signalling(self):
            after_update(self)
            if not self.model.stop_requested:
                signal.raise_signal(number)

        signal.signal(number, handler)
        monkeypatch.setattr(monitor.Monitor, "after_update", signalling)

    yield send
    for number, handler in usual.items():
        signal.signal(number, handler)


def steps_saved(folder):
    return Run(folder).read()[1]["counters"][0]


def test_ctrl_c_saves_and_then_interrupts_train_and_resume(send, tmp_path):
    send(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt, match="after 128 decisions"):
        train(RECIPE, tmp_path, quiet=True)
    assert steps_saved(tmp_path) == 128
    with pytest.raises(KeyboardInterrupt):
        resume(tmp_path, quiet=True)
    assert steps_saved(tmp_path) == 256


def test_a_signal_during_the_last_update_is_not_lost(send, tmp_path):
    send(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        train(RECIPE | {"steps": 64}, tmp_path, quiet=True)


def test_the_programs_own_handler_is_called_once_the_run_is_saved_and_unlocked(send, tmp_path):
    def handler(number, _):
        with Run(tmp_path).locked():
            calls.append((number, steps_saved(tmp_path)))

    calls = []
    send(signal.SIGTERM, handler)
    assert train(RECIPE, tmp_path, quiet=True).fraction_done < 1
    assert (calls, signal.getsignal(signal.SIGTERM)) == ([(signal.SIGTERM, 128)], handler)


def test_a_signal_that_is_ignored_stops_nothing(send, tmp_path):
    send(signal.SIGINT, signal.SIG_IGN)
    assert train(RECIPE, tmp_path, quiet=True).fraction_done == 1


@pytest.mark.slow_after_first
@pytest.mark.parametrize("command", [("train", "rabbit"), ("exploit", "rabbit", "random")])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_command_says_how_to_resume_and_exits_with_the_signals_status(send, rally, command, number):
    send(number, signal.default_int_handler)
    status, out, _ = rally(*command, "--out", "run", "--set", "ppo.games=8", "--set", "network.hidden=[4]")
    assert status == 128 + number
    assert out.endswith("decisions.\nStopped early. To go on: rally train rabbit_v0 --out run --resume\n")
