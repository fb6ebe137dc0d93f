"""Running the command as a process of its own, for its CPU time and its peak memory."""

import compileall
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import resolver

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
    return python(_PROGRAM, *arguments, XDG_CACHE_HOME=str(cache), no_proxy="*")


def python(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    before, start = _cpu_of_children(), time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    seconds, wall = _cpu_of_children() - before, time.perf_counter() - start
    assert done.returncode in (0, 1), done.stderr
    kilobytes = int(done.stderr.split()[-1]) if done.stderr else 0
    return Run(1e3 * seconds, kilobytes / 1000, done.stdout, 1e3 * wall)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_the_source():
    """As installing does."""
    for name in ("constraints", "variables", "resolver"):
        compileall.compile_dir(Path(resolver.__file__).parent.parent / name, quiet=2)
