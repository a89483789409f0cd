"""The container: a ZIP archive whose comment is the checksum of everything before it."""

import hashlib
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ensemblekit.storage.errors import require

MARK = b"ensemblekit sha256 "
DIGEST_SIZE = 64
CHUNK = 1 << 20
COMPRESSION_LEVEL = 1  # the fastest; byte planes do most of the work
#: The default memory cap. Real models unpack to a few times their size, and a crafted file to a thousand times.
BASE_BYTES, BYTES_PER_FILE_BYTE = 1 << 30, 64


def write_archive(path: Path, entries: Iterable[tuple[str, bytes]]) -> None:
    """Replace the file at `path` all at once, or leave it as it was."""
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("x+b") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.comment = MARK + bytes(DIGEST_SIZE)
                for name, content in entries:  # without dates, so that one model always gives one file
                    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, COMPRESSION_LEVEL)
            file.write(_digest(file))
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        error.filename = error.filename and str(path)  # the user never named the draft
        raise
    finally:
        draft.unlink(missing_ok=True)


class Archive:
    """An intact file's entries, read within a memory cap."""

    def __init__(self, file: BinaryIO, max_bytes: int | None) -> None:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - len(MARK) - DIGEST_SIZE))
        require(
            file.read(len(MARK)) == MARK,
            "It is not a file from ensemblekit.save, or it is truncated or edited. A pickle needs pickle.load.",
        )
        require(_digest(file) == file.read(), "Its checksum is wrong, so it is damaged or edited. Copy it again.")
        self._cap = BASE_BYTES + BYTES_PER_FILE_BYTE * size if max_bytes is None else max_bytes
        self._reserved = 0
        self.reserve(size)
        self._zip = zipfile.ZipFile(file)

    def reserve(self, n_bytes: int) -> None:
        """Count memory that is about to be used."""
        self._reserved += n_bytes
        require(
            self._reserved <= self._cap,
            f"It needs more than {self._cap:,} bytes of memory. If you trust it, pass a larger max_bytes.",
        )

    def read(self, name: str, copies: int) -> bytes:
        """One entry, of which the caller will hold this many copies."""
        entry = self._zip.getinfo(name)
        # zipfile bounds the output of no other method.
        require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"{name} is not deflated.")
        self.reserve(copies * entry.file_size)
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size)


def _digest(file: BinaryIO) -> bytes:
    """The checksum of all but the last bytes, which hold it. The file is left at those."""
    size, digest = file.seek(0, os.SEEK_END) - DIGEST_SIZE, hashlib.sha256()
    file.seek(0)
    for start in range(0, size, CHUNK):
        digest.update(file.read(min(CHUNK, size - start)))
    return digest.hexdigest().encode()
