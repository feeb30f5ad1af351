"""The part of Cython's pure-Python mode that we use, as mypy should see it."""

import builtins
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

_T = TypeVar("_T")

compiled: bool
Py_ssize_t: TypeAlias = builtins.int
bint: TypeAlias = bool
void: TypeAlias = None
# These are sliced to spell array types, which the type system cannot express.
double: Any
float: Any
longlong: Any
ulonglong: Any
int: Any
uint: Any
uchar: Any

def typedef(kind: Any) -> Any: ...
def declare(kind: Any, value: Any = ..., *, visibility: str = ...) -> Any: ...
def cast(kind: Any, value: Any) -> Any: ...
def cclass(definition: _T) -> _T: ...
def ccall(definition: _T) -> _T: ...
def cfunc(definition: _T) -> _T: ...
def final(definition: _T) -> _T: ...
def inline(definition: _T) -> _T: ...
def exceptval(value: Any = ..., *, check: bool = ...) -> Callable[[_T], _T]: ...

ushort: Any
