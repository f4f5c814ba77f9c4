# What C and the system provide, and the status that all threads of a call share.
#
# Uses: nothing.

cdef extern from "platform.h" nogil:
    bint KSGMI_SANITIZE
    int startable_team(int wanted)
    int prefer_huge_pages(void* start, size_t size)
    void sleep_a_millisecond()

cdef extern from *:
    int check_signals "PyErr_CheckSignals"()

cdef extern from * nogil:
    """
    typedef volatile int Status, Flag;
    """
    ctypedef int Status
    ctypedef bint Flag

cdef enum:
    RUNNING
    OUT_OF_MEMORY
    INTERRUPTED
