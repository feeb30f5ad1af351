cdef double single(double value) noexcept
