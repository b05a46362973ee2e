"""Finding files, in any store that Arrow can reach."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pyarrow import fs

from pulseline._native import Error

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aiff", ".aif", ".au", ".caf", ".w64"}


@dataclass(frozen=True)
class Folder:
    store: fs.FileSystem
    path: PurePosixPath
    scheme: str
    """With its host if the path leaves that out, so that the two make a URI. Empty for a local folder."""

    def locate(self, name: PurePosixPath | str) -> str:
        """What the store calls a file in this folder."""
        return str(self.path / name)

    def show(self, name: PurePosixPath | str) -> str:
        """What the user calls it."""
        return self.scheme + self.locate(name)

    def files(self, recursive: bool = True) -> dict[PurePosixPath, fs.FileInfo]:
        found = self.store.get_file_info(fs.FileSelector(str(self.path), True, recursive))
        return {_path_of(each).relative_to(self.path): each for each in found if each.is_file}


def _path_of(file: fs.FileInfo) -> PurePosixPath:
    try:
        return PurePosixPath(file.path)
    except UnicodeDecodeError as error:
        # Arrow cannot open this file, but that must not stop the others.
        return PurePosixPath(error.object.decode(errors="backslashreplace"))


def open_folder(place: str) -> Folder:
    if "://" not in place:
        return Folder(fs.LocalFileSystem(), PurePosixPath(Path(place).expanduser().resolve()), "")
    try:
        store, path = fs.FileSystem.from_uri(place)
    except (OSError, ValueError) as error:
        raise Error(f"{place}: {error}; give a path, or a URI that Arrow knows") from None
    if isinstance(store, fs.LocalFileSystem):
        return open_folder(path)
    scheme, _, rest = place.partition("://")
    host = rest.partition("/")[0] if path.startswith("/") else ""
    return Folder(store, PurePosixPath(path), f"{scheme}://{host}")


def find(glob: str) -> tuple[Folder, dict[PurePosixPath, fs.FileInfo]]:
    """The folder before the first wildcard, and the files that match, by their paths from there."""
    parts = glob.split("/")
    fixed = next((i for i, part in enumerate(parts) if re.search(r"[*?[]", part)), len(parts))
    if "://" not in glob and Path(glob).expanduser().exists():
        fixed = len(parts)
    folder, pattern = open_folder("/".join([*parts[:fixed], ""])), parts[fixed:]
    if pattern:
        files = folder.files(recursive=len(pattern) > 1 or "**" in pattern)
        return folder, {name: info for name, info in files.items() if _matches(name.parts, pattern)}
    if (info := folder.store.get_file_info(str(folder.path))).is_file:
        return Folder(folder.store, folder.path.parent, folder.scheme), {PurePosixPath(info.base_name): info}
    files = folder.files(recursive=False)
    return folder, {
        name: info
        for name, info in files.items()
        if name.suffix.lower() in AUDIO_SUFFIXES and _matches(name.parts, ["*"])
    }


def _matches(parts: tuple[str, ...], pattern: list[str]) -> bool:
    """As a shell has it: only a dot matches the dot of a hidden name, and ** is any number of folders."""
    if not parts or not pattern:
        return not parts and not pattern
    head, *rest = pattern
    is_hidden = parts[0].startswith(".") and not head.startswith(".")
    if head == "**":
        return _matches(parts, rest or ["*"]) or (not is_hidden and _matches(parts[1:], pattern))
    return not is_hidden and fnmatchcase(parts[0], head) and _matches(parts[1:], rest)
