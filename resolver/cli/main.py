"""The entry point: parse, run one command, and turn errors into exit statuses."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from resolver.cli.parsers import parse
from resolver.common.errors import InputError

BAD_INPUT, TIMED_OUT, INTERRUPTED, BROKEN_PIPE = 2, 3, 130, 141

# Imports and catalogs are many objects and no garbage. Collecting less often exists for the
# benchmark row "opresolve resolve on the demo".
_RARE_COLLECTIONS = 100_000, 2, 2


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and "_ARGCOMPLETE" in os.environ:  # a shell asks what may come next
        from resolver.cli.completing import answer

        answer()
    sys.stderr = sys.stderr or io.StringIO()
    if sys.stdout is None:
        return _fail("standard output is closed", BAD_INPUT)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader has gone, as `head` does
        _drop_output()
        return BROKEN_PIPE
    except OSError as error:
        from constraints import Timeout

        if isinstance(error, Timeout):
            return _fail(str(error), TIMED_OUT)
        _drop_output()  # whatever reads or writes a file reports its own faults
        return _fail(f"cannot write to standard output: {error.strerror or error}", BAD_INPUT)
    except MemoryError:
        pass  # leaving the handler frees what the run held
    return _fail("out of memory; give it more, or less input at a time", BAD_INPUT)


def _run(argv: Sequence[str] | None) -> int:
    """Without ``argv``, the process is the command's own, and is set up for a short life."""
    if argv is None:
        gc.set_threshold(*_RARE_COLLECTIONS)
    try:
        command, args = parse(sys.argv[1:] if argv is None else argv)
        if argv is None and command.only_prints:
            from resolver.common import records

            records.IN_USE = True
        with _logging_phases() if args.verbose else nullcontext():
            return command.run(args)
    finally:
        if argv is None:
            gc.freeze()  # exiting would otherwise look through all that is left
        sys.stdout.flush()


@contextmanager
def _logging_phases() -> Iterator[None]:
    import logging

    log, handler = logging.getLogger("resolver.phases"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # the controller has a handler of its own
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def _fail(message: str, status: int) -> int:
    from resolver.common.phrases import clip, escape_controls

    with suppress(OSError):
        print(f"opresolve: error: {clip(escape_controls(message), 2000)}", file=sys.stderr)
    return status


def _drop_output() -> None:
    """Python flushes once more as it exits, and would complain again."""
    with suppress(io.UnsupportedOperation):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
