# The state of one thread during a call, the one parallel loop, and how a call is stopped.
#
# Uses: platform, arena.

cdef enum:
    # Estimated nanoseconds of work.
    BETWEEN_POLLS = 20_000_000
    LONGEST_UNPOLLED = 100_000_000
    WORTH_THREADS = 30_000
    PER_DISPATCH = 20_000
    # Threads that lose more than waking them can, rest for a multiple of the loss.
    WAKING = 500_000
    BACK_OFF = 50
    LONGEST_BACK_OFF = 2_000_000_000


cdef struct Worker:
    Arena scratch  # released after each step of `parallel_for`
    Arena store  # what the call prepares for later calls
    Arena cache  # holds `cached_scores`
    const void* cached_scores
    const void** small_grids  # in `store`, by their number of rows
    const void** small_bins  # likewise, of columns without ties
    Py_ssize_t n_threads  # how many threads this worker may start
    Worker* team  # their workers, which start none
    bint polls  # only the calling thread can see Ctrl-C
    double unpolled_work
    double cpu_seconds  # in the last parallel loop
    Flag busy
    char[CACHE_LINE] _against_false_sharing


ctypedef void (*Step)(void* context, Py_ssize_t index, Worker* worker) noexcept nogil


cdef struct Loop:
    Step step
    void* context
    Py_ssize_t count, chunk, next
    double work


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


cdef void run_share(Loop* loop, Worker* lead, Py_ssize_t thread) noexcept nogil:
    """Take chunks of steps until none is left. After long ones, poll until all are done."""
    cdef Worker* worker = &lead.team[thread]
    cdef double start = thread_cpu_seconds()
    cdef Py_ssize_t first, index, other
    worker.busy = True
    while (first := fetch_and_add(&loop.next, loop.chunk)) < loop.count:
        for index in range(first, min(first + loop.chunk, loop.count)):
            run_step(loop.step, loop.context, index, loop.work, worker)
    worker.busy, worker.cpu_seconds = False, thread_cpu_seconds() - start
    if loop.work > LONGEST_UNPOLLED:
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
    cdef Py_ssize_t index
    cdef int n_threads = 1
    if failed(&worker.scratch):
        return
    if worker.n_threads > 1 and count > 1 and count * work >= WORTH_THREADS:
        if wall_seconds() + 1e-9 * count * work > serial_until:
            # Always the whole team: libgomp ends the threads that a smaller one leaves over.
            n_threads = startable_team(worker.n_threads)
    if n_threads == 1:
        for index in range(count):
            run_step(step, context, index, work, worker)
    elif start_team(worker):
        run_on_team(step, context, count, work, n_threads, worker)


cdef void run_on_team(
    Step step, void* context, Py_ssize_t count, double work, int n_threads, Worker* lead
) noexcept nogil:
    """Run the steps on threads, and back off if that took longer than their CPU time.

    OpenMP ends a loop only when every thread has turned up. On a busy machine that can take a
    time slice, however short the loop.
    """
    global serial_until
    cdef Py_ssize_t chunk = 1 + <Py_ssize_t>min(PER_DISPATCH / work, count / (8.0 * n_threads))
    cdef Loop loop = Loop(step, context, count, chunk, 0, work)
    cdef Loop* shared = &loop
    cdef Py_ssize_t thread
    cdef double start = wall_seconds()
    with parallel(num_threads=n_threads):
        run_share(shared, lead, threadid())
    cdef double now = wall_seconds(), lost = now - start
    for thread in range(n_threads):
        lost -= lead.team[thread].cpu_seconds
    if lost > 1e-9 * WAKING:
        serial_until = max(serial_until, now + min(BACK_OFF * lost, 1e-9 * LONGEST_BACK_OFF))


cdef int raise_if_stopped(Status status) except -1:
    """Raise what stopped a call: a signal handler's exception, or MemoryError. O(1)."""
    if status == RUNNING:
        return 0
    if PyErr_Occurred():
        return -1
    raise MemoryError("ksgmi could not allocate its working memory")
