"""Where `laptime` and `python -m bot` begin: loading the program in as little time as can be."""

import gc
import sys

_UNUSED_EXTRAS = ("numpy", "pandas", "httpx._main")
"""sqlite-utils and httpx import these if they can, for nothing that Laptime uses."""


def main() -> None:
    hidden = [name for name in _UNUSED_EXTRAS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    # What an import makes is kept for good, so looking for garbage among it is time lost.
    gc.disable()
    try:
        from bot import cli
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
    cli.main()


if __name__ == "__main__":
    main()
