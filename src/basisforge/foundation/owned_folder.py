"""An output folder in which only files that we wrote, and that nobody has edited, are replaced."""

import contextlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from basisforge.foundation.errors import InputError
from basisforge.foundation.files import atomic, check_writable, content_digest, write_text


class OwnedFolder:
    def __init__(self, path: Path) -> None:
        if any(place.exists() and not place.is_dir() for place in (path, *path.parents)):
            raise InputError(f"{path} cannot be a folder: a file is in the way")
        self._path, self._record = path, path / ".basisforge-files.json"
        self._digests: set[str] = set()
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
            self._digests = set(json.loads(self._record.read_bytes()))

    def check(self, names: Iterable[str]) -> None:
        check_writable(self._path)
        for name in names:
            if (self._path / name).exists() and self._entry(self._path, name) not in self._digests:
                raise InputError(
                    f"{self._path / name} exists, and basisforge did not write it as it now is. "
                    "Move it, or choose another folder."
                )

    def publish(self, source: Path) -> None:
        """Bring in the files of another folder, all at the end, and drop our earlier ones."""
        names = [
            path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()
        ]
        self.check(names)
        entries = {self._entry(source, name) for name in names}
        # Until the move is done the record vouches for both sets, so a crash leaves no stranger.
        write_text(self._record, json.dumps(sorted(self._digests | entries)))
        with contextlib.ExitStack() as moves:
            for name in names:
                shutil.copyfile(source / name, moves.enter_context(atomic(self._path / name)))
        for entry in self._digests - entries:
            name = str(entry).partition(" ")[2]
            inside = (self._path / name).resolve().is_relative_to(self._path.resolve())
            if inside and self._entry(self._path, name) == entry:
                (self._path / name).unlink()
        write_text(self._record, json.dumps(sorted(entries)))

    @staticmethod
    def _entry(folder: Path, name: str) -> str:
        return f"{content_digest([folder / name])} {name}" if (folder / name).is_file() else ""
