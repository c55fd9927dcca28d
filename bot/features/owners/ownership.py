"""Finds the file and the owners of a test, from whatever its report or log says about it."""

import posixpath
import re

from msgspec import Struct

from bot.features.owners.codeowners import CodeOwners
from bot.features.owners.file_tree import FileTree
from bot.model.owners import FileListing

_MAX_CANDIDATES = 200
"""A name that fits more files than this has no known owner."""


class Location(Struct, frozen=True):
    path: str | None = None
    """The file in the repository, or a Go package's directory. None if unknown or ambiguous."""
    owners: tuple[str, ...] = ()


class Ownership:
    """A repository's CODEOWNERS and files. `Ownership()` knows no files and no owners."""

    def __init__(self, codeowners: str = "", listing: FileListing | None = None) -> None:
        self.codeowners = CodeOwners(codeowners)
        self._tree = FileTree(listing or FileListing())
        self._locations: dict[tuple[str | None, ...], Location] = {}

    def locate(self, file: str | None, *names: str | None) -> Location:
        """Locate a test by its file's path or, failing that, by the first name that fits a file.

        A name is a class, a dotted module, a Go package or a path. If several files fit, the path
        is unknown, and so are the owners unless all those files have the same ones.
        """
        key = file, *names
        if key not in self._locations:
            self._locations[key] = self._locate(file, [name for name in names if name])
        return self._locations[key]

    def _locate(self, file: str | None, names: list[str]) -> Location:
        files = self._tree.files_at(file) if file else []
        for name in names:
            if len(files) == 1:
                break
            named = self._files_named(name)
            if not files and named:
                files = named
                break
            # A class or a package can tell apart the files that have one name.
            files = sorted({*files} & {*named}) or files
        if not files or len(files) > _MAX_CANDIDATES:
            return Location()
        owners = [self.codeowners.owners_of(path) for path in files]
        agree = len({frozenset(map(str.lower, group)) for group in owners}) == 1
        return Location(_common_path(files, by_package=not file), owners[0] if agree else ())

    def _files_named(self, name: str) -> list[str]:
        path = name.partition("::")[0]
        # The extension of a file name, unlike the end of a dotted name, is short and lowercase.
        if re.search(r"\.[a-z]{1,6}$", path) and (files := self._tree.files_at(path)):
            return files
        if "/" in name:
            return self._tree.files_of_go_package(name) or self._tree.files_of_class(name)
        return self._tree.files_of_class(name) or self._tree.files_of_go_package(name)


def _common_path(files: list[str], *, by_package: bool) -> str | None:
    directories = set(map(posixpath.dirname, files))
    if by_package and len(directories) == 1 and files[0].endswith("_test.go"):
        return directories.pop() or "."
    return files[0] if len(files) == 1 else None
