"""The ``hfilekit`` command that the wheel installs. It runs out of the library, so that the code is there only once."""

import os
import signal
import sys
from ctypes import byref, c_char_p, c_int32

from . import _native


def main() -> int:
    # Undo what Python has set up. Go falls back on these: at a second Ctrl-C, and when the reader of `cat` has gone.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)

    arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
    status = c_int32()
    _native.call("private_main", (c_char_p * len(arguments))(*arguments), len(arguments), byref(status))
    return status.value
