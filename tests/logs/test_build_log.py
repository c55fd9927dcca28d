"""Test the reading of cache and build lines, in the forms that the tools print them."""

import random

import pytest

from bot.logs.build_log import BuildLogReader
from bot.model.build_log import BuildLog
from tests.build_logs import read_log, stamped

CCACHE = """\
Cacheable calls:   412 / 420 (98.10%)
  Hits:             12 / 412 ( 2.91%)
  Misses:          400 / 412 (97.09%)
Local storage:
  Hits:              5 / 412 ( 1.21%)
  Misses:          407 / 412 (98.79%)"""
SCCACHE = """\
Cache hits                          7
Cache hits (Rust)                   5
Cache misses                      550
Cache misses (Rust)               500
Cache hits rate                  1.26 %"""
BUILDX = """\
#5 [linux/amd64 1/3] FROM docker.io/library/python
#5 DONE 3.0s
#6 [linux/amd64 2/3] RUN apt-get update
#6 CACHED
#7 [linux/amd64 3/3] RUN make
#8 [linux/arm64 3/3] RUN make
#9 [linux/amd64->arm64 tools 1/1] RUN go build
#7 DONE 20.5s
#9 DONE 9.0s
#8 DONE 300.0s"""


@pytest.mark.parametrize(
    ("line", "hit"),
    [
        ("Cache not found for input keys: a-1, a-", False),
        ("npm cache is not found", False),
        ("Cache is not found", False),
        ("Dotnet cache is not found", False),
        ("No GitHub Actions cache found for key: a", False),
        ("No cache found.", False),
        ("Gradle User Home cache not found. Will initialize empty.", False),
        ("Basic caching did not find an entry to restore. Will start with empty state.", False),
        ("Cache hit for: a\nCache restored successfully\nCache restored from key: a", True),
        ("uv cache restored from GitHub Actions cache with key: a", True),
        ('Restored from cache key "a" full match: false.', True),
        ("Restored cache entry with key a to /x in 5ms\n" * 3, True),
        ("Basic caching restored from cache key: a", True),
    ],
)
def test_a_restore_counts_once(line, hit):
    assert read_log(line) == BuildLog(restores=[hit])


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("[warning]Path Validation Error: Path(s) specified in the action for caching do(es) not "
         "exist, hence no cache is being saved.", "missing_path"),
        ("Cache folder path is retrieved for pip but doesn't exist on disk: /x", "missing_path"),
        ("##[warning]There are no cache folders on the disk", "missing_path"),
        ("##[warning]Cache path /x does not exist on disk.", "missing_path"),
        ("Restore cache failed: Dependencies file is not found in /x", "missing_lock_file"),
        ("##[warning]Failed to save: Cache service responded with 429", "save_failed"),
        ("Saving cache failed: timeout", "save_failed"),
        ("Failed to save: Unable to reserve cache with key a, another job may be creating", ""),
        ("Cache hit occurred on the primary key a, not saving cache.", ""),
    ],
)  # fmt: skip
def test_a_failed_save_has_its_cause(line, problem):
    assert read_log(line).save_problem == problem


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (CCACHE, {"compiler_hits": 12, "compiler_misses": 400}),
        (f"Cache hits 0\nCache misses 0\n{SCCACHE}", {"compiler_hits": 7, "compiler_misses": 550}),
        ("cache hit (direct) 3\ncache hit (preprocessed) 4\ncache miss 9\ncache hit rate 43.75 %",
         {"compiler_hits": 7, "compiler_misses": 9}),
        ("90 actionable tasks: 60 executed, 25 from cache, 5 up-to-date",
         {"gradle_executed": 60, "gradle_from_cache": 25}),
        ("\x1b[1m\x1b[32m    Finished\x1b[0m `test` profile [unoptimized] target(s) in 5m 03s",
         {"cargo_seconds": 303}),
        (BUILDX, {"layers_built": 3, "layers_cached": 1,
                  "layer_seconds": {"amd64": 20.5, "arm64": 300}}),
        ('\x1b[36;1mecho "No cache found."\x1b[0m\ntest Cache misses 3 ... ok', {}),
    ],
)  # fmt: skip
def test_build_statistics_are_read(text, facts):
    assert read_log(text) == BuildLog(**facts)


@pytest.mark.parametrize("seed", range(5))
def test_the_result_depends_on_neither_chunk_size_nor_other_lines(seed):
    rng = random.Random(seed)
    noise, size = rng.randbytes(rng.randrange(150_000)), rng.randint(1, 3000)
    data = stamped(CCACHE) + noise + b"\n" + stamped(BUILDX)
    reader = BuildLogReader()
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])

    assert reader.finish() == read_log(f"{CCACHE}\n{BUILDX}")
