"""The types of contiguous arrays in compiled modules, which `buffers.pxd` declares.

Interpreted code holds plain numpy arrays in their place, and needs only the names.
"""

from typing import Any, TypeAlias

Vector: TypeAlias = Any
Matrix: TypeAlias = Any
Indices: TypeAlias = Any
IndexMatrix: TypeAlias = Any
Singles: TypeAlias = Any
SingleMatrix: TypeAlias = Any
Shorts: TypeAlias = Any
ShortMatrix: TypeAlias = Any
