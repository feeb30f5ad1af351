"""Models as 0.1.0 saved them, taken from the state file that it wrote."""

import lzma
import tempfile
from functools import cache
from pathlib import Path

from edgeclust.state import unpack
from edgeclust.storage.store import Store
from tests.rig import ROOT


@cache
def _pages():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.db")
        path.write_bytes(lzma.decompress((ROOT / "tests/fixtures/state-1.db.xz").read_bytes()))
        store = Store(path, read_only=True)
        streams = unpack(store.load())["engine"]["streams"]
        pages = {each["name"]: store.pages.read(each["slots"][0][13]) for each in streams}
        store.file.close()
    return pages


def released_algorithms():
    return [name for name in _pages() if name != "dns"]


def released_model(stream):
    """A sensor stream is named after its algorithm."""
    return unpack(_pages()[stream])
