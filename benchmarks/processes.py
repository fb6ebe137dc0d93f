"""Running the command as a process of its own, for its CPU time and its peak memory."""

import os
import subprocess
import sys
from typing import NamedTuple

# ru_maxrss is inherited from the parent, so the child reports its own high-water mark.
_PROGRAM = """
import atexit, resource, sys
from resolver.cli.main import main
own = lambda: int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
peak = lambda: max(own(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
atexit.register(lambda: print(peak(), file=sys.stderr))
sys.exit(main())
"""


class Run(NamedTuple):
    ms: float
    mb: float
    output: str
    wall_ms: float


def opresolve(*arguments, cache):
    before = os.times()
    command = [sys.executable, "-c", _PROGRAM, *map(str, arguments)]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "no_proxy": "*"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    after = os.times()
    assert done.returncode in (0, 1), done.stderr
    seconds = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return Run(
        1e3 * seconds,
        int(done.stderr.split()[-1]) / 1000,
        done.stdout,
        1e3 * (after.elapsed - before.elapsed),
    )
