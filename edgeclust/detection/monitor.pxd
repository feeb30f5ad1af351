cimport cython

from edgeclust.detection.detector cimport Sample
from edgeclust.detection.ensemble cimport Ensemble, TopThree
from edgeclust.detection.signal cimport Signal


@cython.final
cdef class Monitor:
    cdef readonly list ensembles
    cdef readonly Ensemble joint
    cdef readonly Sample sample
    cdef readonly double progress
    cdef public double score
    cdef public bint troubled, unusual, news, stop
    cdef tuple names
    cdef TopThree top
    cdef double sensitivity
    cdef object transient

    cpdef double observe(self, list point, int held, double distance, bint learning) except? -1
    cdef void _step(self, list point, bint learning)
    cdef void _conclude(self, bint learning)
    cdef double _scaled(self, double rank) noexcept
    cdef void _conclude_one(self, Ensemble ensemble, double threshold, bint learning)
