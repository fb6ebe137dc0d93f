"""The check that the extra ``cluster`` is installed."""

from importlib import import_module

from resolver.input.errors import InputError


def require_extra(*modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError:
            raise InputError(
                f"this needs the extra cluster, because {module} is not installed: install "
                "operator-resolver[cluster], for example with pip install '.[cluster]' in a clone"
            ) from None
