cimport cython

from edgeclust.detection.detector cimport Sample
from edgeclust.detection.ensemble cimport Ensemble, Highest
from edgeclust.detection.signal cimport Signal


@cython.final
cdef class Monitor:
    cdef readonly list panels
    cdef readonly Ensemble whole
    cdef readonly Sample sample
    cdef readonly double progress
    cdef public double score
    cdef public bint troubled, unusual, news, stop
    cdef tuple names
    cdef Highest highest
    cdef double sensitivity
    cdef object passed

    cdef double observe(self, list point, int held, double distance, bint learning) except? -1
    cdef void _step(self, list point, bint learning)
    cdef void _conclude(self, bint learning)
    cdef double _scaled(self, double rank) noexcept
    cdef void _hear(self, Ensemble panel, double bar, bint learning)
