cimport cython

from edgeclust.engine.silence.cadence cimport Cadence


@cython.final
cdef class Slot:
    cdef public Cadence cadence
    cdef public double heard, last_message, stated, skew, clock, due, awaited
    cdef public long long records, outage_number, nbytes, width, page
    cdef public bint established, resumed, quarantined, expected, admitted, resident, dirty
    cdef public object key, outage, backlog, habits, bridge, unwatched, announced
    cdef public object model, held, appliance, limit_checks, plans, unpowered_names

    cdef void hear(self, double time, double now, bint by_arrival, object hours)
