import gc
import sys
from types import SimpleNamespace

import pytest

from trainkit import command


@pytest.fixture
def calls(monkeypatch):
    """What a made-up command's subcommands were given, and how rare garbage collections were for them."""
    seen = []

    def note(args):
        if "stop" in args:
            raise KeyboardInterrupt
        seen.append((args, gc.get_threshold()[0]))

    monkeypatch.setitem(sys.modules, "mine.training", SimpleNamespace(run=note))
    monkeypatch.setitem(sys.modules, "mine.tool", SimpleNamespace(main=note))
    usual = gc.get_threshold()
    yield seen
    gc.set_threshold(*usual)
    gc.unfreeze()


def main(args):
    command.dispatch("mine", "the overview", {"tool": "mine.tool"}, args)


def test_only_a_tool_in_a_process_of_its_own_puts_off_garbage_collection(calls, monkeypatch):
    usual = gc.get_threshold()[0]
    main(["tool", "a"])
    main(["fit", "b"])
    for line in ("mine test c", "mine tool d"):
        monkeypatch.setattr(sys, "argv", line.split())
        main(None)
    assert calls == [(["a"], usual), (["fit", "b"], usual), (["test", "c"], usual), (["d"], 500_000)]


def test_no_subcommand_gives_the_overview(capsys):
    main([])
    assert capsys.readouterr().out == "the overview\n"


@pytest.mark.parametrize(
    ("line", "code", "message"), [("train", 2, "no command 'train'"), ("tool stop", 130, "mine: interrupted")]
)
def test_an_unknown_subcommand_and_ctrl_c_end_with_a_message(calls, capsys, line, code, message):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == code
    assert message in capsys.readouterr().err
