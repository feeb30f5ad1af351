cimport cython

from edgeclust.detection.signal cimport Signal


@cython.final
cdef class Sample:
    cdef public list fields
    cdef public double seconds, step, local_time, distance, gain, held_for
    cdef public bint broken


cdef class Detector:
    cdef public double[4] values
    cdef public double resolution
    cdef public bint firing
    cdef int size

    cdef void measure(self, Signal field, Sample sample)
    cdef void learn(self, Signal field, Sample sample)
