cimport cython


@cython.final
cdef class Landscape:
    cdef double[:, ::1] centres
    cdef double[::1] zoom, weights, visits, variances, widths, kernels, levels, thinness, link_levels
    cdef long long[:, ::1] links
    cdef double step
