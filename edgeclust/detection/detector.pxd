cimport cython

from edgeclust.detection.field cimport Field


@cython.final
cdef class Sample:
    cdef public list fields
    cdef public double seconds, step, local_time, distance, held_for
    cdef public bint broken


cdef class Detector:
    cdef public double[4] values
    cdef public double resolution
    cdef public bint firing
    cdef int size

    cdef void measure(self, Field field, Sample sample)
    cdef void learn(self, Field field, Sample sample)
    cdef Py_ssize_t table_bytes(self)
