"""``opresolve completion``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Audience, Command


def add_arguments(parser: ArgumentParser) -> None:
    shells = ("bash", "zsh", "fish")
    parser.add_argument("shell", choices=shells, metavar="SHELL", help="bash, zsh or fish")


def run(args: Namespace) -> int:
    from argcomplete import shellcode

    print(shellcode(["opresolve"], use_defaults=False, shell=args.shell).strip())
    return 0


COMMAND = Command(
    audience=Audience.ANYONE,
    position=100,
    summary="print the script with which a shell completes commands and flags",
    examples=[
        'eval "$(opresolve completion bash)"   # in ~/.bashrc',
        'eval "$(opresolve completion zsh)"    # in ~/.zshrc, after compinit',
        "opresolve completion fish | source    # in ~/.config/fish/config.fish",
    ],
    add_arguments=add_arguments,
    run=run,
)
