"""Keeps out of the process what our libraries import but we do not use."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class DeferredModule(ModuleType):
    """Stands in for a module, which it imports when first asked for something that it lacks."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules[self.__name__] is self:
            del sys.modules[self.__name__]
        module = import_module(self.__name__)
        vars(self).update(vars(module))
        return getattr(module, name)


class NeverRaised(Exception):
    """Stands in for the errors of TLS until something uses TLS."""


@contextmanager
def blocked(name: str) -> Iterator[None]:
    """Within the block, a library that can do without this module has to."""
    if name in sys.modules:
        yield
        return
    sys.modules[name] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[name]


@contextmanager
def without_collections() -> Iterator[None]:
    """Modules live as long as the process, so the garbage collector need never look at them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def defer_openssl_and_http() -> None:
    """paho imports both, for TLS and for proxies. They take 6 MiB, and most daemons use neither."""
    if not sys.modules.keys().isdisjoint({"ssl", "urllib.request"}):
        return
    ssl = sys.modules["ssl"] = DeferredModule("ssl")
    # paho names these in an `except` around every read.
    vars(ssl).update(SSLWantReadError=NeverRaised, SSLWantWriteError=NeverRaised)
    request = sys.modules["urllib.request"] = DeferredModule("urllib.request")
    vars(import_module("urllib")).update(request=request)
    if find_spec("_sha1"):  # Python has hashes of its own, unless it was built without them
        with blocked("_hashlib"):
            import_module("hashlib")
