cimport cython

from edgeclust.detection.activity cimport Activity


@cython.final
cdef class Signal:
    cdef public Activity activity
    cdef public double[48] history
    cdef public double reading, value, median, quick_mean, slow_mean
    cdef public double resolution, least_step, least_step_at, moves
    cdef public double peer_gap, peer_slack, wander, path_length, least, most, previous, block_mean
    cdef public long long count, unbroken, in_range_for
    cdef public bint troubled, is_stale, climbing

    cdef bint has_peers(self) noexcept
    cdef double past(self, int scale, long long back) noexcept
    cdef double _mean(self, int scale, int size) noexcept
    cdef void follow(self, double seconds, bint is_outside, bint learning) noexcept
    cdef void _note_path(self) noexcept
    cdef void _note_step(self, double last) noexcept
