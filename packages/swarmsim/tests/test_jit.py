import subprocess
import sys


def test_the_command_starts_without_numba():
    code = "import sys, swarmsim.commands; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
