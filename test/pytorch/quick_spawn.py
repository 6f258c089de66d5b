"""With QUICK_SPAWN set, a process that would be spawned comes from a fork server instead.

It inherits as little from its parent, and it need not spend seconds importing torch again.
"""

import multiprocessing
import os
from multiprocessing.context import ForkServerProcess, SpawnProcess

if os.environ.get("QUICK_SPAWN"):
    multiprocessing.set_forkserver_preload(["torch.testing._internal.common_utils", "stoker.torch"])
    SpawnProcess._Popen = staticmethod(ForkServerProcess._Popen)
