# What C and the system provide, and the status that all threads of a call share.
#
# Uses: nothing.

cdef extern from "platform.h" nogil:
    bint KSGMI_SANITIZE
    double serial_until
    double wall_seconds "omp_get_wtime"()
    double thread_cpu_seconds()
    int startable_team(int wanted)
    int prefer_huge_pages(void* start, size_t size)
    void sleep_a_millisecond()

cdef extern from * nogil:
    """
    #define swap_atomically(slot, value) __atomic_exchange_n(slot, value, __ATOMIC_ACQ_REL)
    #define fetch_and_add(counter, step) __atomic_fetch_add(counter, step, __ATOMIC_RELAXED)
    """
    void* swap_atomically(void** slot, void* value)
    Py_ssize_t fetch_and_add(Py_ssize_t* counter, Py_ssize_t step)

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
