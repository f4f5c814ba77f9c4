# The state of one thread during a call, and how a call is stopped.

cdef enum:
    # Estimated nanoseconds of work.
    BETWEEN_POLLS = 20_000_000
    LONGEST_UNWATCHED = 100_000_000
    WORTH_THREADS = 30_000
    PER_DISPATCH = 20_000


cdef struct Worker:
    Arena scratch  # released after each step of `parallel_for`
    Arena store  # what the call prepares for later calls
    Arena cache  # holds `cached_scores`
    const void* cached_scores
    Py_ssize_t n_threads  # how many threads this worker may start
    Worker* crew  # their workers, which start none
    bint polls  # only the calling thread can see Ctrl-C
    double unpolled_work
    Flag busy
    char[CACHE_LINE] _against_false_sharing


ctypedef void (*Step)(void* context, Py_ssize_t index, Worker* worker) noexcept nogil


cdef void start_worker(Worker* worker, Status* status) noexcept nogil:
    memset(worker, 0, sizeof(Worker))
    worker.scratch.status = worker.store.status = worker.cache.status = status
    worker.n_threads = 1


cdef bint hire_crew(Worker* lead) noexcept nogil:
    cdef Py_ssize_t thread
    if lead.crew:
        return True
    lead.crew = <Worker*>malloc(lead.n_threads * sizeof(Worker))
    if not lead.crew:
        lead.scratch.status[0] = OUT_OF_MEMORY
        return False
    for thread in range(lead.n_threads):
        start_worker(&lead.crew[thread], lead.scratch.status)
    lead.crew[0].polls = lead.polls
    return True


cdef Block* dismiss(Worker* worker, Block* owned) noexcept nogil:
    """Free what a worker and its crew hold, but add their stores to `owned` and return that."""
    cdef Py_ssize_t thread
    if worker.crew:
        for thread in range(worker.n_threads):
            owned = dismiss(&worker.crew[thread], owned)
        free(worker.crew)
        worker.crew = NULL
    free_blocks(hand_over(&worker.scratch, hand_over(&worker.cache, NULL)))
    return hand_over(&worker.store, owned)


cdef bint signal_handler_raised() noexcept with gil:
    # The exception stays set on this thread until `raise_if_stopped` reports it.
    return check_signals() < 0


cdef inline bint stopped(Worker* worker, double work) noexcept nogil:
    """Account for some nanoseconds of work, and tell whether the call should give up."""
    worker.unpolled_work += work
    if worker.unpolled_work > BETWEEN_POLLS:
        worker.unpolled_work = 0
        if worker.polls and not failed(&worker.scratch) and signal_handler_raised():
            worker.scratch.status[0] = INTERRUPTED
    return failed(&worker.scratch)


cdef inline bint stopped_at(Worker* worker, Py_ssize_t item) noexcept nogil:
    """`stopped` for every item of a loop over all rows, each of which may miss the cache."""
    return item & 0xFFFF == 0xFFFF and stopped(worker, 10.0 * 0xFFFF)


cdef inline void run_step(
    Step step, void* context, Py_ssize_t index, double work, Worker* worker
) noexcept nogil:
    cdef Mark mark = worker.scratch.top
    if not stopped(worker, work):
        step(context, index, worker)
    worker.scratch.top = mark


cdef inline void run_crew_step(
    Step step, void* context, Py_ssize_t index, Py_ssize_t count, double work, Worker* lead,
    Py_ssize_t thread,
) noexcept nogil:
    """Run a step. An index past the last one means to look out for Ctrl-C until all are done."""
    cdef Worker* worker = &lead.crew[thread]
    cdef Py_ssize_t other
    if index < count:
        worker.busy = True
        run_step(step, context, index, work, worker)
        worker.busy = False
        return
    for other in range(lead.n_threads):
        while lead.crew[other].busy and not stopped(worker, 1e6):
            usleep(1000)


cdef int raise_if_stopped(Status status) except -1:
    if status == RUNNING:
        return 0
    if PyErr_Occurred():
        return -1
    raise MemoryError("ksgmi could not allocate its working memory")
