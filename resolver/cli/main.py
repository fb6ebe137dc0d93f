"""The entry point: parse, run one command, and turn errors into exit statuses."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from constraints import Timeout
from resolver.cli import parser
from resolver.input.errors import InputError

BAD_INPUT, TIMED_OUT, INTERRUPTED, BROKEN_PIPE = 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    command, args = parser.parse(sys.argv[1:] if argv is None else argv)
    try:
        status = command.run(args)
        sys.stdout.flush()
    except (InputError, Timeout) as error:
        from resolver.explain.phrases import clip, escape_controls

        print(f"opresolve: error: {clip(escape_controls(str(error)), 2000)}", file=sys.stderr)
        return TIMED_OUT if isinstance(error, Timeout) else BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader has gone, as `head` does; keep Python's last flush quiet
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return status
