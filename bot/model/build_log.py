"""What a passing job's log says about its caches and builds. It holds no text from the log."""

from typing import Literal

from msgspec import Struct

BUILD_LOG_VERSION = 1
"""Raise this when the parser changes, so that stored results are not reused."""

SaveProblem = Literal["", "missing_path", "missing_lock_file", "save_failed"]


class BuildLog(Struct, omit_defaults=True):
    restores: list[bool] = []
    """For each cache that the job tried to restore, in order, whether it found an entry."""
    save_problem: SaveProblem = ""
    compiler_hits: int = 0
    """The hits that ccache or sccache reported."""
    compiler_misses: int = 0
    compiled_files: int = 0
    """The C and C++ files that the build reported compiling."""
    cargo_seconds: int = 0
    """The time that Cargo reported for compiling, which excludes running the tests."""
    gradle_executed: int = 0
    gradle_from_cache: int = 0
    layers_built: int = 0
    """The `RUN` steps of Docker builds that were executed."""
    layers_cached: int = 0
    layer_seconds: dict[str, float] = {}
    """The time in `RUN` steps of a multi-platform build, by architecture, such as `arm64`."""
    man_db_seconds: int = 0
    """The time that apt spent on indexing manual pages."""
