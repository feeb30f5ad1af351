cdef Py_ssize_t scan(
    double[:, ::1] centres,
    double[::1] point,
    double[::1] zoom,
    double[::1] squares,
    Py_ssize_t start,
    Py_ssize_t stop,
) noexcept
