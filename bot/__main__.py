"""Where `laptime` and `python -m bot` begin."""

from bot.cli.main import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
