# The state of one thread during a call, the one parallel loop, and how a call is stopped.
#
# Uses: platform, arena.

cdef enum:
    # Estimated nanoseconds of work.
    BETWEEN_POLLS = 20_000_000
    LONGEST_UNPOLLED = 100_000_000
    WORTH_THREADS = 30_000
    PER_DISPATCH = 20_000


cdef struct Worker:
    Arena scratch  # released after each step of `parallel_for`
    Arena store  # what the call prepares for later calls
    Arena cache  # holds `cached_scores`
    const void* cached_scores
    const void** small_grids  # in `store`, by their number of rows
    Py_ssize_t n_threads  # how many threads this worker may start
    Worker* team  # their workers, which start none
    bint polls  # only the calling thread can see Ctrl-C
    double unpolled_work
    Flag busy
    char[CACHE_LINE] _against_false_sharing


ctypedef void (*Step)(void* context, Py_ssize_t index, Worker* worker) noexcept nogil


cdef void start_worker(Worker* worker, Status* status) noexcept nogil:
    """Set up a worker for one thread, without memory, that reports to `status`. O(1)."""
    memset(worker, 0, sizeof(Worker))
    worker.scratch.status = worker.store.status = worker.cache.status = status
    worker.n_threads = 1


cdef bint start_team(Worker* lead) noexcept nogil:
    cdef Py_ssize_t thread
    if lead.team:
        return True
    lead.team = <Worker*>malloc(lead.n_threads * sizeof(Worker))
    if not lead.team:
        lead.scratch.status[0] = OUT_OF_MEMORY
        return False
    for thread in range(lead.n_threads):
        start_worker(&lead.team[thread], lead.scratch.status)
    lead.team[0].polls = lead.polls
    return True


cdef Block* release_worker(Worker* worker, Block* owned) noexcept nogil:
    """Free a worker's and its team's memory, except for their stores. O(blocks).

    Those are added to the list `owned`, which is returned.
    """
    cdef Py_ssize_t thread
    if worker.team:
        for thread in range(worker.n_threads):
            owned = release_worker(&worker.team[thread], owned)
        free(worker.team)
        worker.team = NULL
    free_blocks(detach_blocks(&worker.scratch, detach_blocks(&worker.cache, NULL)))
    return detach_blocks(&worker.store, owned)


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
    """Run one step unless the call has stopped, and release its scratch memory."""
    cdef Mark mark = worker.scratch.top
    if not stopped(worker, work):
        step(context, index, worker)
    worker.scratch.top = mark


cdef inline void run_team_step(
    Step step, void* context, Py_ssize_t index, Py_ssize_t count, double work, Worker* lead,
    Py_ssize_t thread,
) noexcept nogil:
    """Run a step. An index past the last one means to poll for Ctrl-C until all are done."""
    cdef Worker* worker = &lead.team[thread]
    cdef Py_ssize_t other
    if index < count:
        worker.busy = True
        run_step(step, context, index, work, worker)
        worker.busy = False
        return
    for other in range(lead.n_threads):
        while lead.team[other].busy and not stopped(worker, 1e6):
            sleep_a_millisecond()


cdef void parallel_for(
    Step step, void* context, Py_ssize_t count, double work, Worker* worker
) noexcept nogil:
    """Run `step(context, index, worker)` for each index below `count`. O(count).

    `work` is about the nanoseconds of one step, and decides whether threads are worth it. A step
    that runs on a thread of its own starts no further threads.
    """
    cdef Py_ssize_t index, chunk, end
    cdef int n_threads = 1
    if failed(&worker.scratch):
        return
    if worker.n_threads > 1 and count > 1 and count * work >= WORTH_THREADS:
        # Always the whole team: libgomp ends the threads that a smaller one leaves over.
        n_threads = startable_team(worker.n_threads)
    if n_threads == 1:
        for index in range(count):
            run_step(step, context, index, work, worker)
    elif start_team(worker):
        chunk = 1 + <Py_ssize_t>min(PER_DISPATCH / work, count / (8.0 * n_threads))
        end = count + (n_threads if work > LONGEST_UNPOLLED else 0)
        for index in prange(end, num_threads=n_threads, schedule="dynamic", chunksize=chunk):
            run_team_step(step, context, index, count, work, worker, threadid())


cdef int raise_if_stopped(Status status) except -1:
    """Raise what stopped a call: a signal handler's exception, or MemoryError. O(1)."""
    if status == RUNNING:
        return 0
    if PyErr_Occurred():
        return -1
    raise MemoryError("ksgmi could not allocate its working memory")
