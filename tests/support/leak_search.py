"""A search of files for data that identify a participant."""

import io
import zipfile


def iter_contents(data):
    """Yield ``data`` and, if it is a ZIP archive, the name and the content of each member, recursively."""
    yield data
    if zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield name.encode()
                yield from iter_contents(archive.read(name))


def find_leaks(directory, secrets):
    """Return (file name, secret) for each of ``secrets`` in a path or a file under ``directory``."""
    matches = set()
    for file in (path for path in directory.rglob("*") if path.is_file()):
        for part in (str(file.relative_to(directory)).encode(), *iter_contents(file.read_bytes())):
            matches |= {(file.name, secret) for secret in secrets if secret.encode() in part}
    return matches
