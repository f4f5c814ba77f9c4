# The k smallest distances of each lane, in ascending order. `best[k - 1]` bounds the search.
#
# Uses: lanes, numbers, arena.

cdef enum:
    BATCH = 4  # candidates inserted together
    DEFAULT_K = 3  # compiled by itself, so that its distances stay in registers
    LONGEST_CHAIN = 20

cdef double[8] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef struct Shortlist:
    # Up to LONGEST_CHAIN, each candidate passes through a chain of min and max. Beyond that,
    # candidates are held behind `best[length]` and are merged in by a bitonic network.
    Py_ssize_t k, length, n_pending


cdef inline Py_ssize_t count_batches(Py_ssize_t n) noexcept nogil:
    """How many batches hold n candidates."""
    return (n + BATCH - 1) // BATCH


cdef inline Shortlist shortlist_of(Py_ssize_t k) noexcept nogil:
    """An empty shortlist for the k nearest."""
    cdef Py_ssize_t length = k
    if k > LONGEST_CHAIN:
        length = 1
        while length < k:
            length *= 2
    return Shortlist(k, length, 0)


cdef inline void* new_distances(Arena* arena, const Shortlist* shortlist) noexcept nogil:
    """Memory for a shortlist's `best`, including its pending candidates."""
    return allocate(arena, shortlist.length * 3 // 2, sizeof(Reals))


cdef inline void reset_shortlist(Lanes* best, Shortlist* shortlist, Lanes distance) noexcept nogil:
    """Start a search. A negative distance idles its lane: nothing is nearer or worth a visit."""
    cdef Py_ssize_t place
    for place in range(shortlist.length):
        best[place] = distance
    shortlist.n_pending = 0


cdef inline void insert_batch(Lanes* best, Shortlist* shortlist, Lanes* distances) noexcept nogil:
    """Insert BATCH distances for each lane, overwriting them. O(k), or O(log² k) in merges."""
    cdef Py_ssize_t place, candidate
    cdef Lanes held
    if shortlist.k == DEFAULT_K:
        merge_into_three(best, distances)
    elif shortlist.k <= LONGEST_CHAIN:
        for place in range(shortlist.k):
            held = best[place]
            for candidate in range(BATCH):
                exchange(&held, &distances[candidate])
            best[place] = held
    else:
        for candidate in range(BATCH):
            best[shortlist.length + shortlist.n_pending + candidate] = distances[candidate]
        shortlist.n_pending += BATCH
        if shortlist.n_pending == shortlist.length // 2:
            flush_pending(best, shortlist)


cdef inline void merge_into_three(Lanes* best, Lanes* batch) noexcept nogil:
    """Sort the batch apart from `best`, which then waits on fewer operations than in a chain."""
    exchange(&batch[0], &batch[1])
    exchange(&batch[2], &batch[3])
    exchange(&batch[0], &batch[2])
    batch[1] = smaller(batch[1], batch[3])
    exchange(&batch[1], &batch[2])
    best[2] = smaller(
        smaller(best[2], batch[2]), smaller(larger(best[0], batch[1]), larger(best[1], batch[0]))
    )
    best[1] = smaller(smaller(best[1], batch[1]), larger(best[0], batch[0]))
    best[0] = smaller(best[0], batch[0])


cdef inline void insert_in_lane(
    Reals* best, const Shortlist* shortlist, Py_ssize_t lane, double distance
) noexcept nogil:
    """Insert one candidate in one lane, for a k of at most LONGEST_CHAIN."""
    cdef Reals away = reals_abs(reals_subtract(reals_at(LANE_NUMBERS), reals_of(lane)))
    cdef Reals inserted = reals_pick(away, reals_of(0), reals_of(distance), reals_of(FAR))
    cdef Py_ssize_t place
    for place in range(shortlist.k):
        exchange(&best[place], &inserted)


cdef inline void flush_pending(Lanes* best, Shortlist* shortlist) noexcept nogil:
    """Make `best` reflect every candidate inserted."""
    if shortlist.k > LONGEST_CHAIN and shortlist.n_pending:
        merge_pending(best, shortlist.length, shortlist.n_pending)
        shortlist.n_pending = 0


cdef inline void exchange(Lanes* low, Lanes* high) noexcept nogil:
    cdef Lanes a = low[0], b = high[0]
    low[0] = smaller(a, b)
    high[0] = larger(a, b)


cdef void merge_pending(Lanes* best, Py_ssize_t length, Py_ssize_t n_pending) noexcept nogil:
    cdef Lanes* pending = best + length
    cdef Py_ssize_t size = BATCH, run = 2, place
    while size < n_pending:
        size *= 2
    for place in range(n_pending, size):
        pending[place] = best[length - 1]
    while run <= size:
        sort_runs(pending, size, run, True)
        run *= 2
    for place in range(size):
        best[length - 1 - place] = smaller(best[length - 1 - place], pending[place])
    sort_runs(best, length, length, False)


cdef inline void sort_runs(
    Lanes* values, Py_ssize_t size, Py_ssize_t run, bint halves_sorted
) noexcept nogil:
    """Sort each run, which is either two sorted halves or bitonic, three stages to a pass."""
    if halves_sorted and run >= 8:
        exchange_stages(values, size, run, 8, True)
        run //= 8
        halves_sorted = False
    while run >= 8:
        exchange_stages(values, size, run, 8, False)
        run //= 8
    if run == 4:
        exchange_stages(values, size, run, 4, halves_sorted)
    elif run == 2:
        exchange_stages(values, size, run, 2, False)


cdef inline void exchange_stages(
    Lanes* values, Py_ssize_t size, Py_ssize_t run, Py_ssize_t radix, bint mirrored
) noexcept nogil:
    """Do the first log2(radix) stages of a bitonic merge in registers."""
    cdef Py_ssize_t stride = run // radix, half = radix // 2, start = 0, offset, item
    cdef Lanes[8] held
    cdef Lanes* lower
    cdef Lanes* upper
    while start < size:
        for offset in range(stride):
            lower = values + start + offset
            upper = values + start + run // 2 + (stride - 1 - offset if mirrored else offset)
            for item in range(half):
                held[item], held[half + item] = lower[item * stride], upper[item * stride]
            for item in range(half):
                exchange(&held[item], &held[radix - 1 - item if mirrored else half + item])
            if radix == 8:
                for item in range(half):
                    exchange(&held[item + (item & 2)], &held[item + (item & 2) + 2])
            if radix >= 4:
                for item in range(half):
                    exchange(&held[2 * item], &held[2 * item + 1])
            for item in range(half):
                lower[item * stride], upper[item * stride] = held[item], held[half + item]
        start += run
