cimport cython


@cython.final
cdef class Context:
    cdef public double time, now
    cdef public bint dated, resumed
    cdef public list events
    cdef public set frozen
    cdef public object stream, serial, peer_groups, surplus_fields
    cdef public object is_muted, has_incident, shared_time, history_bytes
