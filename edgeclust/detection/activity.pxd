cimport cython


@cython.final
cdef class Activity:
    cdef public double age, mean, variance, last, highest, lowest, review_at
    cdef public double floor, noise, band, top, rested, rest_share
    cdef public double stay, runs, rests_weight, rests_mean, rests_variance
    cdef public bint is_load, running, switches, rests, regular

    cdef bint is_machine(self) noexcept
    cdef bint is_manual(self) noexcept
    cdef bint is_in_first_week(self) noexcept
    cdef bint is_idle_beside(self, double value, double level) noexcept
    cdef bint note_start(self, double value) noexcept
    cdef void follow(self, double value, double seconds, bint unbroken, bint learning) noexcept
    cdef void _note_rest(self) noexcept
    cdef void _learn_levels(self, double value, double seconds) noexcept
