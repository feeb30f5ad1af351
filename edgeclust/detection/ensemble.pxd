cimport cython

from edgeclust.detection.activity cimport Activity
from edgeclust.detection.detector cimport Detector, Sample
from edgeclust.detection.signal cimport Signal
from edgeclust.detection.tail cimport Tail


@cython.final
cdef class Highest:
    cdef double first, second, third

    cdef void clear(self) noexcept
    cdef void add(self, double score) noexcept


@cython.final
cdef class Ensemble:
    cdef readonly Signal field
    cdef readonly list detectors, tails
    cdef object registry
    cdef int instants
    cdef public double age, strayed_low, strayed_high, excused
    cdef public long long count, troubled_for
    cdef public bint doubted, is_clean, involved, stop, lapsed
    cdef public int unheard, news

    cpdef double progress(self) noexcept
    cdef void read(self, double value, Sample sample, Highest top, bint learning)
    cdef bint _screen(self, Sample sample)
    cdef void judge(self, int first, int last, Sample sample, Highest top)
    cdef void _fire(self, double bar)
    cdef bint _is_news(self, Tail tail, int slot, bint was_stopped)
    cdef void _learn(self, Sample sample)
    cdef double _score(self, Tail tail, double value, double gain, double resolution) noexcept
    cdef void lapse(self)
    cdef void conclude(self, double bar, Sample sample, bint learning)
