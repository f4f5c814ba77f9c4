# Taking the other rows of each row's Theiler window back out of its count.
#
# Uses: lanes, numbers, arena, workers, marginal, ranking, partition, nearest, space, points, tree,
# boxes.

cdef enum:
    # Narrower windows are faster to scan row by row.
    SLIDING_WINDOW = 48
    BOXED_WINDOW = 300


cdef struct Windows:
    const Space* space
    const double* radii
    int32_t* counts
    Points points
    double* classes


cdef struct RankSet:
    # A bit for each rank, and a Fenwick tree of the number of bits in each word.
    uint64_t* words
    int32_t* sums
    Py_ssize_t n_words


cdef void subtract_windows(
    const Space* space, const double* radii, int32_t* counts, Worker* worker
) noexcept nogil:
    """Correct the counts of the rows with a positive radius.

    O(n log n) in one dimension, and in more as `count_in_boxes`. O(d n window) for narrow
    windows, and in several dimensions for the Euclidean norm or small classes.
    """
    if space.n_numbers == 1 and space.window >= SLIDING_WINDOW:
        subtract_by_sliding(space, radii, counts, worker)
    elif space.window >= BOXED_WINDOW and suits_boxes(space) and not needs_squares(space):
        subtract_by_boxes(space, radii, counts, worker)
    else:
        subtract_by_scanning(space, radii, counts, worker)


cdef inline void toggle_rank(RankSet* ranks, uint32_t rank, int32_t change) noexcept nogil:
    cdef Py_ssize_t node = rank // 64 + 1
    ranks.words[rank // 64] ^= <uint64_t>1 << rank % 64
    while node <= ranks.n_words:
        ranks.sums[node] += change
        node += node & -node


cdef inline int32_t count_ranks(const RankSet* ranks, uint32_t low, uint32_t high) noexcept nogil:
    """How many ranks of the set are in [low, high)."""
    cdef Py_ssize_t lower = low // 64, upper = high // 64
    cdef int32_t total = (
        count_bits(ranks.words[upper] & ((<uint64_t>1 << high % 64) - 1))
        - count_bits(ranks.words[lower] & ((<uint64_t>1 << low % 64) - 1))
    )
    while upper > lower:
        total += ranks.sums[upper]
        upper &= upper - 1
    while lower > upper:
        total -= ranks.sums[lower]
        lower &= lower - 1
    return total


cdef void subtract_by_sliding(
    const Space* space, const double* radii, int32_t* counts, Worker* worker
) noexcept nogil:
    """Slide the window along the rows of each class, keeping the set of the ranks in it."""
    cdef Arena* arena = &worker.scratch
    cdef const Column* column = space.numbers[0]
    cdef const int32_t* group = space.classes.group
    cdef Py_ssize_t n = space.n_rows, n_words = n // 64 + 1, first = 0, end = 0
    cdef Py_ssize_t segment, count, item, row
    cdef RankSet ranks = RankSet(
        <uint64_t*>allocate(arena, n_words, sizeof(uint64_t)), new_ints(arena, n_words + 1), n_words
    )
    cdef int32_t* rows = new_ints(arena, n)
    cdef int32_t* next_place = group_starts(&space.classes, arena)
    cdef double[SEGMENT] centres, reach
    cdef int32_t[SEGMENT] low, high
    if failed(arena):
        return
    memset(ranks.words, 0, n_words * sizeof(uint64_t))
    memset(ranks.sums, 0, (n_words + 1) * sizeof(int32_t))
    for row in range(n):
        rows[next_place[group[row] if group else 0]] = row
        next_place[group[row] if group else 0] += 1

    for segment in range(count_segments(n)):
        if stopped(worker, 50.0 * SEGMENT):
            return
        count = min(<Py_ssize_t>SEGMENT, n - segment * SEGMENT)
        for item in range(count):
            row = rows[segment * SEGMENT + item]
            centres[item] = column.marginal.values[column.rank[row]]
            reach[item] = radii[row] if radii[row] > 0 else 1
        find_intervals(column.marginal, centres, reach, count, low, high)
        for item in range(count):
            row = rows[segment * SEGMENT + item]
            while end < n and is_in_window(space, row, rows[end]):
                toggle_rank(&ranks, column.rank[rows[end]], 1)
                end += 1
            while not is_in_window(space, row, rows[first]):
                toggle_rank(&ranks, column.rank[rows[first]], -1)
                first += 1
            if radii[row] > 0:
                counts[row] -= count_ranks(&ranks, low[item], high[item]) - 1


cdef inline bint is_in_window(const Space* space, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
    if space.classes.group and space.classes.group[row] != space.classes.group[other]:
        return False
    return -space.window <= space.times[row] - space.times[other] <= space.window


cdef void subtract_by_boxes(
    const Space* space, const double* radii, int32_t* counts, Worker* worker
) noexcept nogil:
    """Count again with time as one more dimension, in which a box's side is its row's window."""
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = space.n_rows, d = space.n_numbers, first = 0, end = 0, row
    cdef const Column** numbers = <const Column**>allocate(arena, d + 1, sizeof(Column*))
    cdef Interval* sides = <Interval*>allocate(arena, n, sizeof(Interval))
    cdef int32_t* in_window = new_ints(arena, n)
    cdef Marginal* marginal = new_marginal(arena, n)
    cdef Column time
    memset(&time, 0, sizeof(Column))
    time.order = time.rank = new_ints(arena, n)
    time.marginal = marginal
    if failed(arena):
        return
    # Time is scaled to make the usual box a cube. That only guides the splits of the tree.
    cdef double unit = 0
    for row in range(n):
        unit += max(radii[row], 0.0) / n / space.window
    for row in range(n):
        while end < n and space.times[end] - space.times[row] <= space.window:
            end += 1
        while space.times[row] - space.times[first] > space.window:
            first += 1
        time.order[row], sides[row], in_window[row] = row, Interval(first, end), 1
        marginal.values[row] = min(unit * space.times[row], FAR)
    memcpy(numbers, space.numbers, d * sizeof(Column*))
    numbers[d] = &time
    cdef Space timed = space[0]
    timed.numbers, timed.n_numbers = numbers, d + 1
    count_in_boxes(&timed, radii, sides, in_window, worker)
    if not failed(arena):
        for row in range(n):
            counts[row] -= in_window[row] - 1


cdef void subtract_by_scanning(
    const Space* space, const double* radii, int32_t* counts, Worker* worker
) noexcept nogil:
    cdef Py_ssize_t n = space.n_rows, row
    cdef Windows windows = Windows(
        space, radii, counts, plan_points(space, &worker.scratch),
        new_reals(&worker.scratch, n + SPARE_POINTS),
    )
    if failed(&worker.scratch):
        return
    memset(windows.classes, 0, (n + SPARE_POINTS) * sizeof(double))
    place_points(&windows.points, space, NULL, 0, n)
    if space.classes.group:
        for row in range(n):
            windows.classes[row] = space.classes.group[row]
    parallel_for(
        subtract_window, &windows, (n + N_REALS - 1) // N_REALS,
        50.0 + min(space.window, n) * (2 + space.n_numbers), worker,
    )


cdef void subtract_window(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    cdef Windows* windows = <Windows*>context
    cdef Points points = windows.points
    cdef Py_ssize_t n = windows.space.n_rows, window = windows.space.window
    cdef Py_ssize_t row = step * N_REALS, n_lanes = min(<Py_ssize_t>N_REALS, n - row)
    cdef Reals* query = <Reals*>allocate(&worker.scratch, points.d, sizeof(Reals))
    cdef PointBlock block = block_of(&points, 0, n)
    cdef Reals total = reals_of(0), far = reals_of(FAR), distance
    cdef Reals[BATCH] distances
    cdef double[N_REALS] limits
    cdef Py_ssize_t lane, first = max(row - window, 0), other
    if not query:
        return
    for lane in range(N_REALS):
        limits[lane] = largest_held_below(
            &points, windows.radii[row + lane] if lane < n_lanes else -FAR
        )
    load_queries(&points, block, row, query)
    while first < min(row + n_lanes + window, n):
        batch_distances(&points, query, block, first, 0, points.d, distances)
        for other in range(BATCH):
            distance = by_window(
                points.times + row, points.times[first + other], window, distances[other], far
            )
            distance = by_window(
                windows.classes + row, windows.classes[first + other], 0, distance, far
            )
            total = reals_add(total, one_if_within(distance, reals_at(limits)))
        first += BATCH
    for lane in range(n_lanes):
        if limits[lane] >= 0:
            windows.counts[row + lane] -= <int32_t>(<double*>&total)[lane] - 1
