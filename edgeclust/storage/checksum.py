"""SQLite does not notice damage inside a blob, so every blob carries its own checksum."""

from zlib import crc32


def seal(data: bytes) -> bytes:
    return crc32(data).to_bytes(4) + data


def unseal(blob: object) -> bytes | None:
    """None if the blob is missing or damaged."""
    if isinstance(blob, bytes) and blob[:4] == crc32(data := blob[4:]).to_bytes(4):
        return data
    return None
