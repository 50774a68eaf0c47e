import os
import shutil
import signal
import subprocess
import sys
import time
import weakref
from pathlib import Path

import pytest

import eventsynth
from eventsynth.cli import main


@pytest.mark.parametrize("missing", [1, 3000, 9000, 30_000])
@pytest.mark.parametrize("name", ["a.h5", "packed.h5", "a.aedat", "a.aedat4", "a.txt", "a.npy"])
def test_a_full_disk_gets_a_message_and_leaves_the_earlier_file(
    tmp_path, random_events, limited, name, missing
):
    path, events = tmp_path / name, random_events(10_000)
    eventsynth.write(path, events, compress=name == "packed.h5")
    with (
        limited("FSIZE", path.stat().st_size - missing),
        pytest.raises(eventsynth.EventError, match="Cannot write"),
    ):
        eventsynth.write(path, events, compress=name == "packed.h5", overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert eventsynth.read(path) == events


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_keeps_the_earlier_file_and_the_next_run_works(
    tmp_path, monkeypatch, name, status, random_events
):
    monkeypatch.chdir(tmp_path)
    eventsynth.write("in.h5", random_events(2000, 32, 32, span_us=10**8))
    Path("a.gif").write_text("earlier")
    before = set(Path().iterdir())
    # A test run in the background would pass on its deafness to Ctrl-C.
    code = "import signal, eventsynth.cli as c; signal.signal(2, signal.default_int_handler); exit(c.main())"
    line = "view in.h5 --window-ms 1 --out a.gif --overwrite"
    with subprocess.Popen(
        [sys.executable, "-c", code, *line.split()], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not any(path.stat().st_size for path in Path().glob(".partial-*")):
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, Path("a.gif").read_text()) == (status, "earlier")
    assert name == "SIGKILL" or set(Path().iterdir()) == before
    assert main(f"{line} --stop-time 0.002".split()) == 0


def test_a_signal_that_comes_during_a_finalizer_is_not_lost(run, monkeypatch):
    def work(args):
        weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
        for _ in range(2000):
            time.sleep(0.005)

    monkeypatch.setattr("eventsynth.cli.commands.info", work)
    assert run("info a.h5", status=143) == ""


def test_an_install_with_nowhere_to_cache_kernels_still_loads(tmp_path):
    copy = shutil.copytree(
        Path(eventsynth.__file__).parent,
        tmp_path / "eventsynth",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # Root may write anywhere, so a file stands where each cache folder would go.
    for module in list(copy.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(copy / "py.typed"))
    code = "import eventsynth.camera.emulator, eventsynth.files.formats.evt2; print(eventsynth.__file__)"
    found = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert Path(found.strip()).parent.samefile(copy)
