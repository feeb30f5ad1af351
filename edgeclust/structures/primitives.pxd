cdef double total(double[::1] values) noexcept
cdef double weighted_mean(double[::1] values, double[::1] weights) noexcept
cdef Py_ssize_t root(long long[::1] parents, Py_ssize_t row) noexcept
cdef bint join(long long[::1] parents, Py_ssize_t one, Py_ssize_t other) noexcept
