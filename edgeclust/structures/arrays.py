"""Names for the shapes of numbers that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Point = list[float]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
