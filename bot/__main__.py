"""Where `laptime` and `python -m bot` begin."""

import gc
import os

from bot.cli.main import main as run_cli


def main() -> None:
    # Most of what starting up makes is kept for good, so looking for garbage often is time lost.
    gc.set_threshold(30_000)
    # Laptime uses none, and pydantic would look for them in every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        run_cli()
    finally:
        # This spares a last search of everything, as the process ends.
        gc.freeze()


if __name__ == "__main__":
    main()
