"""Sweeps a job in Python. libsweep.so must be preloaded; the first argument names the callers."""

import ctypes
import gc
import re
import sys
from errno import EMFILE, ENOMEM

import stoker

library = ctypes.CDLL(None)
note_result = library.sweep_note_result
note_result.argtypes = ctypes.c_int64, ctypes.c_uint64
SHORTAGES = MemoryError, stoker.OutOfMemoryError, stoker.Error, stoker.WorkerError
ERROR_DATA, ERROR_SYSTEM = -4, -6
# The replacement for torch's loader raises what torch does, so only its words tell the cause.
TORCH_SHORTAGE = re.compile(r"memory|Too many open files|temporarily unavailable|DataLoader worker")


def is_shortage(error):
    if type(error) is RuntimeError:
        return TORCH_SHORTAGE.search(str(error)) and "killed by signal" not in str(error)
    return type(error) in SHORTAGES or getattr(error, "errno", 0) in (EMFILE, ENOMEM)


def sweep(read):
    @ctypes.CFUNCTYPE(None)
    def job():
        try:
            read()
        except Exception as error:
            status = ERROR_SYSTEM if is_shortage(error) else ERROR_DATA
            library.sweep_note_error(status, repr(error).encode())
        gc.collect()

    gc.freeze()
    sys.exit(library.sweep(job, sys.argv[1].encode()) > 0)
