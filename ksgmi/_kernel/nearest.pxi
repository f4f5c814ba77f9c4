# The k smallest distances of each lane, in ascending order. `best[k - 1]` bounds the search.

cdef enum:
    BATCH = 4  # candidates offered together
    DEFAULT_K = 3  # compiled by itself, so that its distances stay in registers
    LONGEST_CHAIN = 48


cdef struct Shortlist:
    # Up to LONGEST_CHAIN, each candidate sinks through a chain of min and max. Beyond that,
    # candidates wait behind `best[length]` and are merged in by a bitonic network.
    Py_ssize_t k, length, n_waiting


cdef inline Py_ssize_t count_batches(Py_ssize_t n) noexcept nogil:
    return (n + BATCH - 1) // BATCH


cdef inline Shortlist shortlist_of(Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t length = k
    if k > LONGEST_CHAIN:
        length = 1
        while length < k:
            length *= 2
    return Shortlist(k, length, 0)


cdef inline void* new_distances(Arena* arena, const Shortlist* shortlist) noexcept nogil:
    return allocate(arena, shortlist.length * 3 // 2, sizeof(Reals))


cdef inline void clear(Lanes* best, Shortlist* shortlist, Lanes distance) noexcept nogil:
    """Start a search. A negative distance idles its lane: nothing is nearer or worth a visit."""
    cdef Py_ssize_t place
    for place in range(shortlist.length):
        best[place] = distance
    shortlist.n_waiting = 0


cdef inline void offer(Lanes* best, Shortlist* shortlist, Lanes* distances) noexcept nogil:
    cdef Py_ssize_t place, candidate
    cdef Lanes held
    if shortlist.k <= LONGEST_CHAIN:
        for place in range(shortlist.k):
            held = best[place]
            for candidate in range(BATCH):
                exchange(&held, &distances[candidate])
            best[place] = held
    else:
        for candidate in range(BATCH):
            best[shortlist.length + shortlist.n_waiting + candidate] = distances[candidate]
        shortlist.n_waiting += BATCH
        if shortlist.n_waiting == shortlist.length // 2:
            catch_up(best, shortlist)


cdef inline void catch_up(Lanes* best, Shortlist* shortlist) noexcept nogil:
    """Make `best` reflect every candidate offered."""
    if shortlist.k > LONGEST_CHAIN and shortlist.n_waiting:
        merge_waiting(best, shortlist.length, shortlist.n_waiting)
        shortlist.n_waiting = 0


cdef inline void exchange(Lanes* low, Lanes* high) noexcept nogil:
    cdef Lanes a = low[0], b = high[0]
    low[0] = smaller(a, b)
    high[0] = larger(a, b)


cdef void merge_waiting(Lanes* best, Py_ssize_t length, Py_ssize_t n_waiting) noexcept nogil:
    cdef Lanes* waiting = best + length
    cdef Py_ssize_t size = BATCH, run = 2, start, place
    while size < n_waiting:
        size *= 2
    for place in range(n_waiting, size):
        waiting[place] = best[length - 1]

    while run <= size:
        start = 0
        while start < size:
            for place in range(run // 2):
                exchange(&waiting[start + place], &waiting[start + run - 1 - place])
            start += run
        sort_bitonic(waiting, size, run // 2)
        run *= 2

    for place in range(size):
        best[length - 1 - place] = smaller(best[length - 1 - place], waiting[place])
    sort_bitonic(best, length, length)


cdef inline void sort_bitonic(Lanes* values, Py_ssize_t size, Py_ssize_t run) noexcept nogil:
    """Sort each run of values that first rises and then falls, or the reverse."""
    cdef Py_ssize_t pair, place, reach = run // 2
    while reach:
        for pair in range(size // 2):
            place = pair + (pair & -reach)
            exchange(&values[place], &values[place + reach])
        reach //= 2
