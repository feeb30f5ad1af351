cimport cython


@cython.final
cdef class Cadence:
    cdef public double usual, longest, regularity, age

    cpdef void note(self, double gap)
