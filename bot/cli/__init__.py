"""The `laptime` program: its commands, and the files that it reads its settings from."""
