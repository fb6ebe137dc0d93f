"""Reading a live cluster, and the controller. These need the extra ``cluster``."""

from importlib import import_module

from resolver.errors import InputError


def require_extra(*modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError:
            raise InputError(
                f"this needs the extra cluster, because {module} is not installed: install "
                "operator-resolver[cluster], for example with pip install '.[cluster]' in a clone"
            ) from None
