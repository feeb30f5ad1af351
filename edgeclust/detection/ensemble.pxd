cimport cython

from edgeclust.detection.activity cimport Activity
from edgeclust.detection.detector cimport Detector, Sample
from edgeclust.detection.signal cimport Signal
from edgeclust.detection.tail cimport Tail


@cython.final
cdef class TopThree:
    cdef double first, second, third

    cdef void clear(self) noexcept
    cdef void add(self, double score) noexcept


@cython.final
cdef class Ensemble:
    cdef readonly Signal field
    cdef readonly list detectors, tails
    cdef object registry
    cdef int per_reading
    cdef public double age, lowest_outside, highest_outside, excused
    cdef public long long count, troubled_for
    cdef public bint is_held_back, is_clean, in_incident, stop, skipped
    cdef public int excused_count, news

    cpdef double progress(self) noexcept
    cdef void read(self, double value, Sample sample, TopThree top, bint learning)
    cdef bint _screen(self, Sample sample)
    cdef void judge(self, int first, int last, Sample sample, TopThree top)
    cdef int _run(self, Detector detector, int place, Sample sample, TopThree top) except -1
    cdef void _fire(self, double threshold)
    cdef bint _is_news(self, Tail tail, int place, bint was_stopped)
    cdef void _learn(self, Sample sample)
    cdef double _score(self, Tail tail, double value, double gain, double resolution) noexcept
    cdef void skip(self)
    cdef void conclude(self, double threshold, Sample sample, bint learning)
