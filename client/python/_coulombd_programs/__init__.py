"""The commands on the PATH. Each becomes the program that the wheel has brought.

They stand apart from the package coulombd, so that they start without loading NumPy.
"""

import os
import signal
import sys
from typing import NoReturn

PREFIX = os.path.join(os.path.dirname(os.path.dirname(__file__)), "coulombd/prefix")


def _become(name: str) -> NoReturn:
    program = os.path.join(PREFIX, "bin", name)
    # Python ignores these two, which the program would inherit.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


def coulomb() -> NoReturn:
    _become("coulomb")


def coulombd() -> NoReturn:
    _become("coulombd")


def coulombd_run() -> NoReturn:
    _become("coulombd-run")
