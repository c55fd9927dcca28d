"""Finds the files that a partial path, a class, a module or a Go package can refer to."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from more_itertools import map_reduce

from bot.model.owners import FileListing

_MAX_NAME_CHARS = 1000
_MAX_NAME_PARTS = 30
_CLASS_EXTENSIONS = (".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".vb", ".php", ".swift")
"""In these languages a file is named after its class, but may be in any directory."""
_MODULE_EXTENSIONS = (".py", ".rb", ".rs", ".exs", ".dart")
_TEST_NAME = r"^[Tt]est|(?:Test|Spec|_test|_spec)s?$|(?:IT|TestCase|Suite|Facts)$"
_PACKAGE_FILES = ("__init__", "mod")
_THIRD_PARTY = r"(?:^|/)(?:node_modules|site-packages|\.venv)/"


class FileTree:
    """Searches a repository's files. Several results mean that a name is ambiguous.

    An incomplete listing cannot show that a match is the only one, so only full paths are found.
    """

    def __init__(self, listing: FileListing) -> None:
        self._listing = listing

    def files_at(self, path: str) -> list[str]:
        """Find the files for a path that may lack leading directories, or have extra ones."""
        path = posixpath.normpath(path[:_MAX_NAME_CHARS].replace("\\", "/"))
        path = re.sub(r"^(?:\.\./)+", "", path)
        if re.search(_THIRD_PARTY, path):
            return []
        is_absolute = bool(re.match(r"/|[A-Za-z]:/|file:", path))
        namesakes = self._by_name.get(posixpath.basename(path), [])
        if path in namesakes:
            return [path]
        if not self._listing.is_complete:
            return [path] if self._is_in_known_directory(path, is_absolute) else []
        if longer := [file for file in namesakes if file.endswith(f"/{path}")]:
            return longer
        # A file that a pull request adds is not on the default branch, but its directory may be.
        if self._is_in_known_directory(path, is_absolute):
            return [path]
        if shorter := [file for file in namesakes if path.endswith(f"/{file}")]:
            # A bare name at the root says little about a relative path in another directory.
            best = max(shorter, key=len)
            return [best] if is_absolute or "/" in best else []
        return [path] if self._is_in_new_directory(path) else []

    def files_of_class(self, name: str) -> list[str]:
        """Find the files for a dotted name, which may go on to name an inner class or a test."""
        name = re.split(r"[\s(\[<]", name[:_MAX_NAME_CHARS], maxsplit=1)[0]
        parts = re.split(r"::|[./\\$+#]", name)[:_MAX_NAME_PARTS]
        for end in range(len(parts), 0, -1):
            if files := self._files_of_module(parts[:end], parts[end:]):
                return files
        return []

    def files_of_go_package(self, import_path: str) -> list[str]:
        """List the test files of the packages that an import path, or its end, can refer to."""
        parts = import_path[:_MAX_NAME_CHARS].removeprefix("./").split("/")
        if not self._listing.is_complete:
            return []
        names = {*parts[-2:], ""}
        scores = {
            directory: score
            for name in names
            for directory, module in self._go_packages.get(name, [])
            if (score := _go_package_score(parts, directory, module))
        }
        return [file for directory in _best(scores) for file in self._go_tests[directory]]

    def _files_of_module(self, module: Sequence[str], rest: Sequence[str]) -> list[str]:
        scores = {}
        # One ordinary word, such as the title of a Jest suite, fits a file only by chance.
        is_distinctive = re.search(_TEST_NAME, module[-1]) or "tests" in rest[:1]
        for file, parts in self._by_module.get(module[-1], []):
            shared = _shared_suffix(parts, module)
            if not (self._listing.is_complete or shared == len(module) == len(parts)):
                continue
            if shared == 1 and not is_distinctive:
                continue
            if file.endswith(_CLASS_EXTENSIONS):
                if module[-1][:1].isupper():
                    scores[file] = shared, False
            elif shared == len(module) and _can_contain(file, module, rest):
                scores[file] = shared, shared == len(parts)
        return _best(scores)

    def _is_in_known_directory(self, path: str, is_absolute: bool) -> bool:
        directory = posixpath.dirname(path)
        if is_absolute or not directory:
            return False
        return directory in self._directories or not self._listing.is_complete

    def _is_in_new_directory(self, path: str) -> bool:
        """Tell whether a path that is not in the tree starts in one of the root's directories."""
        return "/" in path and path.partition("/")[0] in self._directories

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return map_reduce(self._listing.paths, lambda path: path.rpartition("/")[2])

    @cached_property
    def _directories(self) -> set[str]:
        directories: set[str] = set()
        for path in self._listing.paths:
            while (path := path.rpartition("/")[0]) and path not in directories:
                directories.add(path)
        return directories

    @cached_property
    def _by_module(self) -> dict[str, list[tuple[str, list[str]]]]:
        """Pair each source file with the parts of its module's name, by the last of those parts."""
        extensions = _CLASS_EXTENSIONS + _MODULE_EXTENSIONS
        sources = (path for path in self._listing.paths if path.endswith(extensions))
        modules = ((path, _module_parts(path)) for path in sources)
        return map_reduce(modules, lambda module: module[1][-1])

    @cached_property
    def _go_tests(self) -> dict[str, list[str]]:
        tests = (path for path in self._listing.paths if path.endswith("_test.go"))
        return map_reduce(tests, posixpath.dirname)

    @cached_property
    def _go_packages(self) -> dict[str, list[tuple[str, str]]]:
        """Pair each directory that has Go tests with that of its `go.mod`, by its last name."""
        roots = set(map(posixpath.dirname, self._by_name.get("go.mod", [])))
        modules = {}
        for directory in self._go_tests:
            root = directory
            while root and root not in roots:
                root = root.rpartition("/")[0]
            modules[directory] = root
        return map_reduce(modules.items(), lambda pair: posixpath.basename(pair[0]))


def _module_parts(path: str) -> list[str]:
    # .NET directories have dotted names, such as `Acme.Billing.Tests`.
    parts = re.split(r"[./]", path)[:-1]
    return parts[:-1] if len(parts) > 1 and parts[-1] in _PACKAGE_FILES else parts


def _can_contain(file: str, module: Sequence[str], rest: Sequence[str]) -> bool:
    """Tell whether the rest of a name is defined in a module's file, and not in a submodule."""
    if not rest or rest[0][:1].isupper():
        return True
    if file.endswith(".rs"):
        return rest[0] in ("test", "tests")
    is_test_module = bool(re.match(r"test_|.*_(?:test|spec)$", module[-1]))
    return is_test_module and len(rest) == 1 and not file.endswith("__init__.py")


def _go_package_score(parts: list[str], directory: str, module: str) -> tuple[int, int] | None:
    """Rate how well an import path fits a directory, or return None if it cannot be that one."""
    inside = [name for name in directory.removeprefix(module).split("/") if name]
    if _shared_suffix(parts, inside) < len(inside):
        return None
    prefix = parts[: len(parts) - len(inside)]
    prefix = [name for name in prefix if not re.fullmatch(r"v\d+", name)]
    shared = _shared_suffix(prefix, module.split("/"))
    # The root module's name is `host/owner/repository` or shorter.
    is_root_package = not module and len(prefix) in (2, 3) and "." in prefix[0]
    if not (inside or shared or is_root_package):
        return None
    return len(inside) + shared, shared


def _shared_suffix(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _best(scores: Mapping[str, tuple[int, int]]) -> list[str]:
    top = max(scores.values(), default=None)
    return [name for name, score in scores.items() if score == top]
