"""An isolated working directory per coding agent, taken away again without losing work."""

# Nothing is imported until it is asked for, not even `typing`: Claude Code runs the hook at each
# prompt and command, and most of those calls need none of it.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from workpen.exports import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        exports = vars(import_module("workpen.exports"))
        public = {key: value for key, value in exports.items() if not key.startswith("_")}
        globals().update(public, __all__=list(public))
        if name not in globals():
            raise AttributeError(f"module 'workpen' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        __getattr__("__all__")
        return list(globals())
