"""Bytes that wait on disk, in a file without a name. However the process ends, nothing stays."""

import mmap
import tempfile
import weakref

from basisforge.foundation.errors import InputError


class Spool:
    def __init__(self) -> None:
        self._file, self._ends = tempfile.TemporaryFile(buffering=0), [0]  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def add(self, content: bytes) -> int:
        """Return the place at which the content can be read again."""
        left = memoryview(content)
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError as error:
            raise InputError(
                f"the temporary folder {tempfile.gettempdir()} cannot hold the table's rows "
                f"({error.strerror}). Free some space there, or name another folder in TMPDIR."
            ) from None
        self._ends.append(self._ends[-1] + len(content))
        return len(self) - 1

    def read(self, place: int) -> bytes:
        """A map has no position of its own, so forked processes can read at once."""
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content[self._ends[place] : self._ends[place + 1]]
