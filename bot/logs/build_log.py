"""Reads the lines about caches and builds in a passing job's log."""

import logging
import re
from datetime import datetime

from bot.logs.blocks import BlockSplitter
from bot.logs.lines import MAX_LINE_CHARS, TIMESTAMP
from bot.logs.output_buffer import find_lines_containing
from bot.model.build_log import BuildLog, SaveProblem

logger = logging.getLogger(__name__)

_MAX_RESTORES = 50
_KEYWORDS = (
    *(b"Cache", b" cache", b"cache hit", b"cache miss", b" caching ", b"Failed to save"),
    *(b"Hits:", b"Misses:", b" storage:", b" actionable task", b" target(s) in "),
    *(b"] RUN ", b" CACHED", b" DONE "),
)
_COMPILE_MARKERS = (
    *(b"Building CXX object", b"Building C object", b"Compiling C++ object", b"Compiling C object"),
    *(b" -c -o ", b".o -c ", b" -c\n", b"  CC  ", b"  CXX  "),
)
_DECORATION = re.compile(rf"^\ufeff?{TIMESTAMP}|\x1b\[[\d;]{{0,40}}m|(?:##)?\[warning\]")
_MISS = re.compile(
    r"Cache not found for input keys:|(?:\w+ c|C)ache is not found|No cache found\."
    r"|No GitHub Actions cache found for key:|Gradle User Home cache not found"
    r"|Basic caching did not find an entry|Restore cache failed:"
)
_HIT = re.compile(
    r"Cache restored from key:|(?:\w+ )?cache restored from GitHub Actions cache with key:"
    r"|Restored from cache key |Basic caching restored from cache key:"
)
_GRADLE_HIT = "Restored cache entry with key "
_SAVE_PROBLEMS: dict[SaveProblem, re.Pattern[str]] = {
    "missing_path": re.compile(
        r"(?:[\w ]{1,30}: )?(?:Path Validation Error: Path\(s\) specified in the action for caching"
        r"|Cache folder path is retrieved for \w+ but doesn't exist"
        r"|There are no cache folders on the disk|Cache path .{1,500} does not exist on disk)"
    ),
    "missing_lock_file": re.compile(r"Restore cache failed: Dependencies file is not found"),
    # Failing to reserve a key usually means that another job of the matrix saved it first.
    "save_failed": re.compile(
        r"(?!.*Unable to reserve cache)(?:Failed to save(?::| cache entry)|Saving cache failed:"
        r"|Cache reservation failed:|Basic caching failed to save)"
    ),
}
_COMPILER_COUNT = re.compile(
    r"(?:(?P<hits>Hits:|Cache hits|cache hit \((?:direct|preprocessed)\))"
    r"|Misses:|Cache misses|cache miss) +(?P<count>\d{1,9})(?: +[/(].*)?$"
)
_GRADLE_SUMMARY = re.compile(
    r"\d+ actionable tasks?: (?:(?P<executed>\d{1,9}) executed)?"
    r"(?:, )?(?:(?P<from_cache>\d{1,9}) from cache)?"
)
_CARGO_FINISHED = re.compile(
    r"Finished .{1,80} target\(s\) in (?:(?P<minutes>\d{1,4})m )?(?P<seconds>\d{1,4})[.\d]*s"
)
_LAYER = re.compile(
    r"#(?P<id>\d{1,4}) (?:\[(?:linux/(?P<arch>[a-z0-9]{1,10})(?P<cross>->)?)?[^\]]*\] (?P<run>RUN) "
    r"|CACHED$|DONE (?P<seconds>\d{1,6}(?:\.\d+)?)s$)"
)
_MAN_DB = re.compile(
    rf"({TIMESTAMP}) Processing triggers for man-db[^\n]{{0,80}}\n+({TIMESTAMP})".encode()
)


class BuildLogReader:
    def __init__(self) -> None:
        self._blocks = BlockSplitter()
        self._log = BuildLog()
        self._restored_gradle = False
        self._in_storage_section = False
        self._compiler_hits_by_label: dict[str, int] = {}
        self._open_layers: dict[str, str] = {}
        """The architecture of each Docker `RUN` step that has not ended, by its number."""

    def feed(self, chunk: bytes) -> bool:
        """Read the next part of the log, and return whether the log is text."""
        for block in self._blocks.feed(chunk):
            self._read_block(block)
        return self._blocks.is_text

    def finish(self) -> BuildLog:
        self._read_block(self._blocks.remainder)
        return self._log

    def _read_block(self, block: bytes) -> None:
        self._log.compiled_files += sum(map(block.count, _COMPILE_MARKERS))
        if b"man-db" in block:
            self._log.man_db_seconds += sum(_gap_seconds(*pair) for pair in _MAN_DB.findall(block))
        for start, end in sorted(find_lines_containing(block, _KEYWORDS)):
            text = block[start:end][:MAX_LINE_CHARS].decode(errors="replace")
            line = _DECORATION.sub("", text).strip()
            if layer := _LAYER.match(line):
                self._read_layer(layer)
            else:
                self._read_archive(line)
                self._read_compiler_cache(line)
                self._read_build_summary(line)

    def _read_archive(self, line: str) -> None:
        # Gradle's action restores one cache as many entries.
        gradle_hit = line.startswith(_GRADLE_HIT) and not self._restored_gradle
        self._restored_gradle |= gradle_hit
        hit = gradle_hit or bool(_HIT.match(line))
        if (hit or _MISS.match(line)) and len(self._log.restores) < _MAX_RESTORES:
            self._log.restores.append(hit)
        for problem, pattern in _SAVE_PROBLEMS.items():
            if not self._log.save_problem and pattern.match(line):
                self._log.save_problem = problem

    def _read_compiler_cache(self, line: str) -> None:
        """Keep the last statistics, because a job may also print them before it builds."""
        if line.startswith(("Local storage:", "Remote storage:", "Primary storage:", "Cacheable")):
            # These sections of ccache's statistics repeat the counts.
            self._in_storage_section = "storage:" in line
        elif (match := _COMPILER_COUNT.match(line)) and not (
            self._in_storage_section and line.startswith(("Hits:", "Misses:"))
        ):
            if not match["hits"]:
                self._log.compiler_misses = int(match["count"])
                return
            self._compiler_hits_by_label[match["hits"]] = int(match["count"])
            self._log.compiler_hits = sum(self._compiler_hits_by_label.values())

    def _read_build_summary(self, line: str) -> None:
        if gradle := _GRADLE_SUMMARY.match(line):
            self._log.gradle_executed += int(gradle["executed"] or 0)
            self._log.gradle_from_cache += int(gradle["from_cache"] or 0)
        elif cargo := _CARGO_FINISHED.match(line):
            self._log.cargo_seconds += 60 * int(cargo["minutes"] or 0) + int(cargo["seconds"])

    def _read_layer(self, layer: re.Match[str]) -> None:
        if layer["run"]:
            # A cross-compiling stage runs natively, whatever it builds for.
            self._open_layers[layer["id"]] = "" if layer["cross"] else layer["arch"] or ""
        elif (arch := self._open_layers.pop(layer["id"], None)) is None:
            return
        elif layer["seconds"] is None:
            self._log.layers_cached += 1
        else:
            self._log.layers_built += 1
            if arch:
                earlier = self._log.layer_seconds.get(arch, 0)
                self._log.layer_seconds[arch] = earlier + float(layer["seconds"])


def _gap_seconds(start: bytes, end: bytes) -> int:
    try:
        gap = datetime.fromisoformat(end.decode()) - datetime.fromisoformat(start.decode())
    except ValueError as error:
        logger.debug("Ignoring a log line with an invalid timestamp: %s", error)
        return 0
    return max(0, round(gap.total_seconds()))
