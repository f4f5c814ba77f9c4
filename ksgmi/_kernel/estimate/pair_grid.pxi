# The usual estimate: algorithm 1 on two columns of normal scores without ties.
#
# Search and counts run on the grid. One of the four ends of a row's intervals falls on the
# neighbour that sets its radius. If a second end is ambiguous, the scores themselves decide.
#
# Uses: lanes, numbers, arena, workers, grid, ranking, nearest, strips, scanning.

cdef enum:
    TRIAL_STEPS = 3

# Added to a distance, this rules it out unless a condition holds, with no branch to mispredict.
cdef double[2] INFINITE_IF_FALSE = [INFINITY, 0]


cdef struct GridPair:
    const Column* x
    const Column* y
    const Grid* grid
    Py_ssize_t k
    Strips strips
    int64_t* totals  # of psi(nx + 1) + psi(ny + 1), by segment
    bint abandoned


cdef bint tally_on_grid(
    const Column* x, const Column* y, const Grid* grid, Py_ssize_t k, Tally* tally, Worker* worker
) noexcept nogil:
    """Add the terms of two columns of plain normal scores to an empty tally. About O(n k).

    Return False, adding nothing, where too many rows are ambiguous for the grid to pay.
    """
    cdef GridPair pair
    cdef Py_ssize_t n = x.n, segment
    cdef const int32_t* values = grid.values
    cdef Mark mark = worker.scratch.top
    pair.x, pair.y, pair.grid, pair.k, pair.abandoned = x, y, grid, k, False
    build_strips(
        &pair.strips, x, y, values, values, <int32_t>GRID_PADDING_Y, strip_width(n, k), False,
        worker,
    )
    if failed(&worker.scratch):
        return True
    pair.totals = <int64_t*>allocate(&worker.scratch, pair.strips.n_segments, sizeof(int64_t))
    parallel_for(
        total_grid_segment, &pair, pair.strips.n_segments,
        (3.0 + k) * n / pair.strips.n_segments, worker,
    )
    if not pair.abandoned and not failed(&worker.scratch):
        add_equal_terms(tally, psi(k) + psi(n), n)
        for segment in range(pair.strips.n_segments):
            add_terms(tally, -pair.totals[segment], 0)
    worker.scratch.top = mark
    return not pair.abandoned


cdef void total_grid_segment(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    cdef GridPair* pair = <GridPair*>context
    # The first steps are a trial. In any data, ambiguity is rare in the tails and common around
    # zero, where the scores are symmetric; so they start in between.
    cdef Py_ssize_t index = step + pair.strips.n_segments * 5 // 8
    if index >= pair.strips.n_segments:
        index -= pair.strips.n_segments
    cdef Segment segment = pair.strips.segments[index]
    cdef int32_t[SEGMENT] radii
    cdef Ints[DEFAULT_K] few
    cdef Shortlist default = shortlist_of(DEFAULT_K), shortlist = shortlist_of(pair.k)
    cdef Ints* many
    if pair.abandoned:
        return
    if pair.k == DEFAULT_K:
        find_grid_radii(&pair.strips, &segment, few, &default, radii, worker)
    else:
        many = <Ints*>new_distances(&worker.scratch, &shortlist)
        if many:
            find_grid_radii(&pair.strips, &segment, many, &shortlist, radii, worker)
    if not failed(&worker.scratch):
        pair.totals[index] = total_on_grid(pair, &segment, radii, step < TRIAL_STEPS)


cdef inline void find_grid_radii(
    const Strips* shared, const Segment* segment, Ints* best, Shortlist* shortlist, int32_t* radii,
    Worker* worker,
) noexcept nogil:
    cdef Strips strips = shared[0]
    cdef const int32_t* x = <const int32_t*>strips.x
    cdef const int32_t* y = <const int32_t*>strips.y
    cdef Py_ssize_t position = segment.start
    cdef Py_ssize_t[2 * N_CURSORS + 1] cursors
    cdef Py_ssize_t[2] adjacent
    cdef Ints[2] query
    cdef Ints far = ints_of(GRID_FAR), idle = ints_of(-GRID_FAR)
    cdef Span span
    start_cursors(&strips, segment.strip, cursors)
    while position < segment.end:
        if shortlist.k > LONGEST_CHAIN and stopped(worker, 100.0 * shortlist.k):
            return
        find_adjacent(&strips, y, segment, position, cursors, adjacent)
        reset_shortlist(best, shortlist, ints_pick(ints_at(y + position), far, far, idle))
        span = start_search(best, shortlist, &query[0], x, y, position)
        finish_search(
            best, shortlist, &query[0], &strips, x, y, segment, position, span, adjacent, cursors,
            NULL,
        )
        (<Ints*>(radii + position - segment.start))[0] = best[shortlist.k - 1]
        position += N_INTS


cdef int64_t total_on_grid(
    GridPair* pair, const Segment* segment, const int32_t* radii, bint on_trial
) noexcept nogil:
    cdef Grid grid = pair.grid[0]
    cdef const int32_t* x = <const int32_t*>pair.strips.x + segment.start
    cdef const int32_t* y = <const int32_t*>pair.strips.y + segment.start
    cdef Py_ssize_t count = segment.end - segment.start, point, block
    cdef int32_t n_ambiguous = 0
    cdef unsigned ambiguous
    cdef int32_t[SEGMENT] nx, ny
    cdef int32_t[SEGMENT] n_ends
    cdef int64_t total = 0
    cdef Py_ssize_t padded = (count + N_INTS - 1) // N_INTS * N_INTS
    memset(n_ends, 0, padded * sizeof(int32_t))
    count_on_grid(&grid, x, radii, padded, nx, n_ends)
    count_on_grid(&grid, y, radii, padded, ny, n_ends)
    for point in range(count):
        n_ambiguous += n_ends[point] > 1
    if on_trial and n_ambiguous > count // 3 + 4:
        pair.abandoned = True
        return 0
    if n_ambiguous:
        for block in range(padded // N_INTS):
            ambiguous = ints_at_most(ints_of(2), ints_at(n_ends + block * N_INTS))
            while ambiguous:
                point = block * N_INTS + count_low_zeros(ambiguous)
                ambiguous &= ambiguous - 1
                if point < count:
                    total += exact_term(pair, x[point], y[point], radii[point])
                    nx[point] = ny[point] = 0
    return total + total_psi(nx, count, grid.n) + total_psi(ny, count, grid.n)


cdef inline void count_on_grid(
    const Grid* grid, const int32_t* centres, const int32_t* radii, Py_ssize_t count,
    int32_t* counts, int32_t* n_ends,
) noexcept nogil:
    """Count the scores surely within each radius, and add the ambiguous ends to `n_ends`."""
    cdef int32_t[SEGMENT] low, high
    cdef int32_t left, right
    cdef Py_ssize_t point
    for point in range(count):
        low[point] = on_grid(grid, centres[point] - radii[point]) >> grid.shift
        high[point] = on_grid(grid, centres[point] + radii[point]) >> grid.shift
    gather(grid.cells, low, count, low)
    gather(grid.cells, high, count, high)
    for point in range(count):
        left = low[point] + offset_in_cell(grid, centres[point] - radii[point])
        right = high[point] + offset_in_cell(grid, centres[point] + radii[point])
        counts[point] = count_between(grid, left, right)
        n_ends[point] += is_ambiguous(grid, left) + is_ambiguous(grid, right)


cdef int64_t exact_term(
    const GridPair* pair, int32_t x, int32_t y, int32_t radius
) noexcept nogil:
    """A row's psi(nx + 1) + psi(ny + 1), with its ambiguous ends decided on the exact scores."""
    cdef Grid shared = pair.grid[0]
    cdef const Grid* grid = &shared
    cdef const Column** columns = [pair.x, pair.y]
    cdef int32_t[2] centre = [x, y]
    cdef int32_t[2] own
    cdef int32_t[4] ends
    cdef double[2] own_score
    cdef double[4] gaps, distances
    cdef double exact_radius = INFINITY
    cdef bint on_end, has_rival = False
    cdef Py_ssize_t end, axis, rank, partner
    for axis in range(2):
        own[axis] = nearest_rank(grid, look_up(grid, centre[axis]))
        own_score[axis] = exact_score(grid, own[axis])

    # The true radius is the distance of a row that sits on an ambiguous end.
    for end in range(4):
        axis = end // 2
        ends[end] = look_up(grid, centre[axis] + (radius if end % 2 else -radius))
        rank = min(max(nearest_rank(grid, ends[end]), 0), grid.n - 1)
        partner = columns[1 - axis].rank[columns[axis].order[rank]]
        gaps[end] = fabs(exact_score(grid, rank) - own_score[axis])
        on_end = fabs(exact_score(grid, partner) - own_score[1 - axis]) <= gaps[end]
        gaps[end] += INFINITE_IF_FALSE[is_ambiguous(grid, ends[end])]
        distances[end] = gaps[end] + INFINITE_IF_FALSE[on_end]
        exact_radius = min(exact_radius, distances[end])
    for end in range(4):
        has_rival |= (exact_radius < distances[end]) & (distances[end] < INFINITY)
    if has_rival:
        for end in range(4):
            if exact_radius < distances[end] < INFINITY:
                if count_nearer(pair, own_score, ends, distances[end]) < pair.k:
                    exact_radius = distances[end]

    return (
        psi(count_between(grid, ends[0], ends[1])
            + (gaps[0] < exact_radius) + (gaps[1] < exact_radius))
        + psi(count_between(grid, ends[2], ends[3])
              + (gaps[2] < exact_radius) + (gaps[3] < exact_radius))
    )


cdef Py_ssize_t count_nearer(
    const GridPair* pair, const double* centre, const int32_t* ends, double radius
) noexcept nogil:
    """Count the other rows strictly within a radius, by visiting the whole interval in x."""
    cdef const Grid* grid = pair.grid
    cdef Py_ssize_t rank, partner, count = -1
    cdef Py_ssize_t lowest = nearest_rank(grid, ends[2]), highest = nearest_rank(grid, ends[3])
    for rank in range(max(nearest_rank(grid, ends[0]), 0), nearest_rank(grid, ends[1]) + 1):
        partner = pair.y.rank[pair.x.order[rank]]
        if <size_t>(partner - lowest) <= <size_t>(highest - lowest):
            count += radius > max(
                fabs(exact_score(grid, rank) - centre[0]),
                fabs(exact_score(grid, partner) - centre[1]),
            )
    return count
