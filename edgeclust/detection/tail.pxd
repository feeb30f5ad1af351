cimport cython


@cython.final
cdef class Tail:
    cdef public float[16] highs, lows
    cdef public double origin
    cdef public double high, low, total, samples, seconds
    cdef public double count, age, last, path_length, blocks
    cdef public double centre, typical_high, typical_low, usual_high, usual_low, margin
    cdef public double value, score, limit, worst
    cdef public bint both_ways, stop, anchored, gross, relative, firing, is_steady, climbing, in_incident

    cdef double judge(self, double value, double gain, double wander, double resolution) noexcept
    cdef void fire(self) noexcept
    cdef void learn(self, double seconds) noexcept
    cdef bint _is_anchored(self) noexcept
    cdef (double, double, double) _order_statistics(self, int known, double side) noexcept
    cdef double _extreme(self, double first, double second) noexcept
    cdef void _close_block(self) noexcept
