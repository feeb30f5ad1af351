cimport cython

from edgeclust.detection.detector cimport Sample


@cython.final
cdef class Sampler:
    cdef public list point
    cdef public double time, gaps, log_step, step, longest, seconds, uncounted
    cdef public bint is_surplus, broken

    cpdef int take(self, list point, double now, bint resumed) except -2
    cpdef void describe(self, Sample sample, double local_time, double held_for)
