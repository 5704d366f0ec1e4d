"""List the files behind paths, folders and globs, on disk or on S3."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TypeVar

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from azoic_sql.errors import DataError, UsageError, without_secrets
from azoic_sql.sources import formats, s3

Item = TypeVar("Item")
Result = TypeVar("Result")

_PARALLEL_REQUESTS = 16
_WILDCARD = re.compile(r"[*?\[]")
#: What lies beside the data in a folder, and is not data.
_COMPANION = re.compile(
    r"(?i)^(readme|license|manifest)(\.\w+)?$|_\$folder\$$|^~\$|^thumbs\.db$"
    r"|\.(crc|md|log|json|ya?ml|toml|ini|html|pdf|png|svg|py|r|sql|ipynb)$"
)


@dataclass(frozen=True)
class Store:
    """Where files lie: the local disk, or S3."""

    filesystem: FileSystem
    prefix: str = ""

    def name(self, path: str) -> str:
        """The path for a message. What was taken for one may be a connection string."""
        return without_secrets(self.prefix + path)

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Turn a failure to read into an error that names the file."""
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise DataError(f"Cannot read {self.name(path)!r}: {error}") from None

    def info(self, path: str) -> FileInfo:
        with self.reading(path):
            return self.filesystem.get_file_info(path)

    def children(self, folder: str, *, recursive: bool = False) -> list[FileInfo]:
        with self.reading(folder):
            selector = FileSelector(folder, allow_not_found=True, recursive=recursive)
            return self.filesystem.get_file_info(selector)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Do something for each file: on S3, where each takes a round trip, many at a time."""
        if not self.prefix:
            return list(map(work, items))
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            return list(pool.map(work, items))

    def start(self, path: str) -> bytes:
        """The first bytes of a file, enough to tell its format."""
        with self.reading(path), self.filesystem.open_input_file(path) as file:
            return file.read(formats.SIGNATURE_BYTES)

    def states(self, paths: Sequence[str]) -> list[tuple[int | None, int | None] | None]:
        """Each file's size and time of change."""
        if self.prefix and len(paths) > 1 and (folder := os.path.commonpath(paths)):
            infos = self.children(folder, recursive=True)  # One request, not one for each file.
        else:
            infos = self.filesystem.get_file_info(list(paths))
        found = {info.path: (info.size, info.mtime_ns) for info in infos}
        return [found.get(path) for path in paths]


def locate(addresses: Sequence[str], s3_endpoint: str | None) -> tuple[Store, list[str]]:
    """The store that the addresses share, and their paths in it."""
    remote = [s3.is_address(address) for address in addresses]
    if all(remote):
        paths = [s3.path_of(address) for address in addresses]
        return Store(s3.filesystem(paths[0], s3_endpoint), "s3://"), paths
    if any(remote):
        raise UsageError("A list of files must lie all on disk or all on S3.")
    return Store(LocalFileSystem()), list(map(local_path, addresses))


def local_path(address: str) -> str:
    """The absolute path, so that a later change of working folder does no harm."""
    return os.path.abspath(os.path.expanduser(address)).replace(os.sep, "/")


def is_delta(store: Store, path: str) -> bool:
    """Whether the path is the top folder of a Delta table."""
    return (
        store.info(path).type == FileType.Directory
        and store.info(f"{path}/_delta_log").type == FileType.Directory
    )


def list_files(store: Store, paths: Sequence[str]) -> list[FileInfo]:
    """The data files, each once. A path that gives none is an error."""
    files: dict[str, FileInfo] = {}
    for path in paths:
        info = store.info(path)
        if info.type == FileType.File:
            files[path] = info
            continue
        if info.type != FileType.Directory and not _WILDCARD.search(path):
            piped = info.type == FileType.Unknown
            raise DataError(
                f"{store.name(path)!r} is a pipe or a device. Save the data to a file first."
                if piped
                else f"There is no file or folder {store.name(path)!r}."
            )
        found = [file for match in _matches(store, path) for file in _within(store, match)]
        # A .txt file is a note beside Parquet. Beside CSV it may well hold rows.
        if not all(formats.format_by_name(file.path) == "csv" for file in _but_txt(found)):
            found = _but_txt(found)
        if not found:
            raise DataError(f"There is no Parquet or CSV file at {store.name(path)!r}.")
        files |= {file.path: file for file in sorted(found, key=lambda file: file.path)}
    return list(files.values())


def data_files(store: Store, paths: Sequence[str]) -> tuple[formats.Format, list[FileInfo]]:
    """The files that hold rows, and the format that they share."""
    listed = list_files(store, paths)
    files = [file for file in listed if file.size != 0]
    if not files:
        raise DataError(f"{store.name(listed[0].path)!r} is empty (0 bytes). Export it again.")
    if len(listed) > 1 or listed[0].path != paths[0]:
        _refuse_table_formats(store, files)
    if empty := [
        file.path for file in listed if not file.size and formats.format_by_name(file.path)
    ]:
        warnings.warn(f"Left out {len(empty)} file(s) of 0 bytes: {empty[0]!r}.", stacklevel=2)

    def format_of(path: str) -> formats.Format:
        # In a lake the names will do: the Parquet reader checks each file's bytes anyway.
        if len(files) > 1 and formats.format_by_name(path) == "parquet":
            return "parquet"
        return formats.format_of(store.name(path), store.start(path))

    kept = [file.path for file in files]
    examples = dict(zip(store.map(format_of, kept), kept, strict=True))
    if len(examples) > 1 or ("duckdb" in examples and len(files) > 1):
        shown = " and ".join(repr(store.name(path)) for path in examples.values())
        raise DataError(
            f"The files are not all Parquet or all CSV: {shown}. "
            "Pick the ones to read with a glob, such as 'folder/**/*.parquet'."
        )
    return next(iter(examples)), files


def _matches(store: Store, pattern: str) -> Iterator[FileInfo]:
    """Expand a glob. A name that exists as written, brackets and all, is not a pattern."""
    info = store.info(pattern) if "*" not in pattern or not store.prefix else None
    if info and info.type != FileType.NotFound:
        yield info
        return
    if not _WILDCARD.search(pattern):
        return
    parent, _, name = pattern.rpartition("/")
    for folder in _matches(store, parent or "/"):
        if folder.type != FileType.Directory:
            continue
        if name == "**":
            yield folder
        for child in store.children(folder.path, recursive=name == "**"):
            named = child.base_name == name
            if named or (fnmatchcase(child.base_name, name) and _is_data(child, folder.path)):
                yield child


def _within(store: Store, info: FileInfo) -> list[FileInfo]:
    if info.type != FileType.Directory:
        return [info]
    inside = store.children(info.path, recursive=True)
    return [
        file for file in inside if file.type != FileType.Directory and _is_data(file, info.path)
    ]


def _but_txt(files: list[FileInfo]) -> list[FileInfo]:
    return [file for file in files if not file.path.lower().endswith(".txt")]


def _is_data(info: FileInfo, folder: str) -> bool:
    """Writers hide their bookkeeping behind `.` and `_`, but `_key=value` is a partition."""
    parts = info.path[len(folder) :].split("/")
    hidden = any(part[:1] == "." or (part[:1] == "_" and "=" not in part) for part in parts)
    return not hidden and (info.type == FileType.Directory or not _COMPANION.search(parts[-1]))


def _refuse_table_formats(store: Store, files: Sequence[FileInfo]) -> None:
    """These keep deleted and overwritten rows in their Parquet files."""
    parents = {PurePosixPath(file.path).parent for file in files}
    above = {folder for parent in parents for folder in (parent, *parent.parents)}
    # A table's top folder is never one of its partitions.
    folders = [str(folder) for folder in above if folder.name and "=" not in folder.name]
    kinds = store.map(lambda folder: _table_format(store, folder), folders)
    for folder, kind in zip(folders, kinds, strict=True):
        if kind:
            way_out = "that folder itself" if kind == "Delta" else "an Ibis table on Spark or Trino"
            raise DataError(
                f"{store.name(folder)!r} is a table in {kind} format, whose files also hold "
                f"deleted and overwritten rows. Pass {way_out}."
            )


def _table_format(store: Store, folder: str) -> str | None:
    with suppress(DataError):  # Folders above the data may be closed to this user.
        if is_delta(store, folder):
            return "Delta"
        if store.children(f"{folder}/.hoodie"):
            return "Hudi"
        if any(".metadata.json" in file.path for file in store.children(f"{folder}/metadata")):
            return "Iceberg"
    return None
