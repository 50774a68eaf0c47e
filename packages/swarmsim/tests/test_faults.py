import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import swarmsim
from swarmsim.cli import main


@pytest.mark.parametrize("name", ["a.npz", "a.csv", "a.mp4", "a.gif"])
def test_a_full_disk_gets_a_message_and_leaves_the_earlier_file(tmp_path, limited, name):
    path, run = tmp_path / name, swarmsim.simulate(swarmsim.NetLogo(), agents=5, steps=3)
    swarmsim.save(path, run)
    earlier = path.read_bytes()
    with limited("FSIZE", len(earlier) // 2), pytest.raises(OSError, match=f"cannot write .*{name}"):
        swarmsim.save(path, run, overwrite=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


@pytest.mark.compiled
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_keeps_the_earlier_file_and_the_next_run_works(tmp_path, monkeypatch, name, status):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("earlier")
    before = set(Path().iterdir())
    # A test run in the background would pass on its deafness to Ctrl-C.
    code = (
        "import signal, swarmsim.cli; signal.signal(2, signal.default_int_handler); exit(swarmsim.cli.main())"
    )
    line = "run --steps 5000 --out a.csv --overwrite"
    with subprocess.Popen(
        [sys.executable, "-c", code, *line.split()], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not any(path.stat().st_size for path in Path().glob(".partial-*")):
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, Path("a.csv").read_text()) == (status, "earlier")
    assert name == "SIGKILL" or set(Path().iterdir()) == before
    assert main(f"{line} --steps 1".split()) == 0
