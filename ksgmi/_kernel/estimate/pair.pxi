# Mutual information of any two columns of numbers, on strips of doubles.
#
# No one set of strips suits data whose density differs wildly along y or between the axes, as with
# heavy tails or unlike units. Queries that would scan far along their strip, or across many strips,
# are deferred to a pass on narrower or wider strips. The search is exact, so only its speed
# changes.
#
# Uses: lanes, numbers, arena, workers, marginal, ranking, partition, nearest, strips, scanning.

cdef extern from * nogil:
    const double PADDING_Y "0x1p1022"

cdef enum:
    FIRST_PASS = 0
    TRANSPOSED_PASS = 1
    NO_PASS = 255  # for a row that needs no search, or a pass that is not available
    WIDTH_FACTOR = 12
    NARROWEST = 16
    TOO_MANY_ROWS = 260  # along a strip, plus the next for each neighbour sought
    ROWS_PER_NEIGHBOUR = 4
    TOO_MANY_STRIPS = 24
    # Building new strips costs as much as scanning this many candidates per row.
    PASS_COST = 3
    UNCACHED_PASS_COST = 8


cdef struct SweepResult:
    # What a sweep over one segment found, and how many candidates the rows it deferred may cost.
    int64_t total
    Py_ssize_t n_rows
    double narrower_cost, wider_cost
    Span deferred  # the positions between which those rows lie


cdef struct Pair:
    const Column* x
    const Column* y
    Py_ssize_t k
    int algorithm
    Tally* tally
    Strips strips
    SweepResult* outcomes
    uint8_t* passes  # the pass that is to search each row
    uint8_t current, narrower, wider, n_passes
    bint searches_all


cdef struct Radii:
    # On each axis, for the rows of one segment. A row that is not searched has none above 0.
    double[SEGMENT] x, y


cdef void tally_pair(
    const Column* x, const Column* y, Py_ssize_t k, int algorithm, Tally* tally, Worker* worker
) noexcept nogil:
    """Add the terms of two complete, scaled columns to an empty tally. About O(n k)."""
    if y.n_levels < x.n_levels:
        x, y = y, x  # a run of ties makes an ideal strip
    cdef Pair pair
    pair.x, pair.y, pair.k, pair.algorithm, pair.tally = x, y, k, algorithm, tally
    pair.passes, pair.n_passes = <uint8_t*>allocate(&worker.scratch, x.n, 1), TRANSPOSED_PASS + 1
    if not pair.passes:
        return
    memset(pair.passes, FIRST_PASS, x.n)
    if x.largest_level > k and y.largest_level > k:
        tally_copies(&pair, worker)
    if tally.n_rows == x.n or failed(&worker.scratch):
        return
    cdef Py_ssize_t width = strip_width(x.n, k)
    cdef bint transposes = y.largest_level > width and defer_long_runs(&pair, width)
    pair.searches_all = not transposes and tally.n_rows == 0
    run_pass(&pair, FIRST_PASS, width, x.largest_level > GRAIN, True, True, worker)
    if transposes:
        pair.x, pair.y = y, x
        run_pass(&pair, TRANSPOSED_PASS, width, True, True, True, worker)


cdef bint defer_long_runs(Pair* pair, Py_ssize_t width) noexcept nogil:
    """Long runs of ties in y lie across the strips. Give them a transposed pass, if that pays."""
    cdef const Column* y = pair.y
    cdef Py_ssize_t level, place, size, n_to_search
    cdef double cost = 0
    for level in range(y.n_levels):
        size, n_to_search = level_size(y, level), 0
        if size > width:
            for place in range(y.level_start[level], y.level_start[level + 1]):
                n_to_search += pair.passes[y.order[place]] == FIRST_PASS
        cost += <double>n_to_search / N_REALS * size * width / y.n
    if cost <= y.n:
        return False
    for level in range(y.n_levels):
        size = level_size(y, level)
        if size > width:
            for place in range(y.level_start[level], y.level_start[level + 1]):
                pair.passes[y.order[place]] |= TRANSPOSED_PASS
    return True


cdef void tally_copies(Pair* pair, Worker* worker) noexcept nogil:
    """Rows with k or more exact copies contribute by counts of equal rows, with no search."""
    cdef Mark mark = worker.scratch.top
    cdef const Column* x = pair.x
    cdef const Column* y = pair.y
    cdef Partition cells = undivided(x.n)
    cdef Py_ssize_t cell, row, k = pair.k
    refine(&cells, x, &worker.scratch, worker)
    refine(&cells, y, &worker.scratch, worker)
    if failed(&worker.scratch):
        return
    cdef const int32_t* member = one_row_per_group(&cells, &worker.scratch)
    if not member:
        return
    cdef int64_t psi_n = psi(x.n)
    for cell in range(cells.n_groups):
        if cells.size[cell] > k:
            row = member[cell]
            add_equal_terms(
                pair.tally,
                psi(cells.size[cell]) + psi_n - psi(level_size(x, x.level[x.rank[row]]))
                - psi(level_size(y, y.level[y.rank[row]])),
                cells.size[cell],
            )
    cdef uint8_t* passes = pair.passes
    if 0 < pair.tally.n_rows < x.n:
        for row in range(x.n):
            passes[row] = NO_PASS * (cells.size[cells.group[row]] > k)
    worker.scratch.top = mark


cdef void run_pass(
    Pair* pair, uint8_t number, Py_ssize_t width, bint whole_levels, bint may_narrow,
    bint may_widen, Worker* worker,
) noexcept nogil:
    cdef Mark mark = worker.scratch.top
    cdef Py_ssize_t n = pair.x.n, index
    cdef uint8_t narrower = pair.n_passes, wider = pair.n_passes + 1
    pair.n_passes += 2
    build_strips(
        &pair.strips, pair.x, pair.y, <const double*>pair.x.marginal.values,
        <const double*>pair.y.marginal.values, <double>PADDING_Y, width, whole_levels, worker,
    )
    if failed(&worker.scratch):
        return
    pair.outcomes = <SweepResult*>allocate(
        &worker.scratch, pair.strips.n_segments, sizeof(SweepResult)
    )
    may_narrow &= whole_levels or width > NARROWEST
    cdef SweepResult left = sweep(
        pair, number, narrower if may_narrow else NO_PASS, wider if may_widen else NO_PASS, worker
    )
    cdef double affordable = <double>n * (UNCACHED_PASS_COST if n > ROWS_PER_PART else PASS_COST)
    if not failed(&worker.scratch):
        for index in range(pair.strips.n_segments):
            pair.strips.segments[index].start = pair.outcomes[index].deferred.low
            pair.strips.segments[index].end = pair.outcomes[index].deferred.high
    if 0 < left.narrower_cost <= affordable:
        sweep(pair, narrower, NO_PASS, NO_PASS, worker)
    if 0 < left.wider_cost <= affordable:
        sweep(pair, wider, NO_PASS, NO_PASS, worker)
    worker.scratch.top = mark

    if left.narrower_cost > affordable and whole_levels:
        run_pass(pair, narrower, width, False, True, True, worker)
    elif left.narrower_cost > affordable:
        run_pass(pair, narrower, width // WIDTH_FACTOR + 1, False, True, False, worker)
    if left.wider_cost > affordable:
        run_pass(pair, wider, width * WIDTH_FACTOR, whole_levels, False, True, worker)


cdef SweepResult sweep(
    Pair* pair, uint8_t current, uint8_t narrower, uint8_t wider, Worker* worker
) noexcept nogil:
    """Search the rows of one pass, add their terms to the tally, and say what was deferred."""
    cdef Py_ssize_t n = pair.x.n, k = pair.k, n_segments = pair.strips.n_segments, segment
    cdef int64_t constant = psi(k) + psi(n) - (ONE // k if pair.algorithm == 2 else 0)
    cdef SweepResult left = SweepResult(0, 0, 0, 0, Span(0, 0))
    pair.current, pair.narrower, pair.wider = current, narrower, wider
    parallel_for(sweep_segment, pair, n_segments, (6.0 + 2 * k) * n / n_segments, worker)
    pair.searches_all = False
    if not failed(&worker.scratch):
        for segment in range(n_segments):
            add_equal_terms(pair.tally, constant, pair.outcomes[segment].n_rows)
            add_terms(pair.tally, -pair.outcomes[segment].total, 0)
            left.narrower_cost += pair.outcomes[segment].narrower_cost
            left.wider_cost += pair.outcomes[segment].wider_cost
    return left


cdef void sweep_segment(void* context, Py_ssize_t index, Worker* worker) noexcept nogil:
    cdef Pair* pair = <Pair*>context
    cdef Segment segment = pair.strips.segments[index]
    cdef SweepResult* outcome = &pair.outcomes[index]
    cdef Radii radii
    cdef Reals[DEFAULT_K] few
    cdef Shortlist default = shortlist_of(DEFAULT_K), shortlist = shortlist_of(pair.k)
    cdef Reals* many = <Reals*>new_distances(&worker.scratch, &shortlist)
    cdef Span* spans = NULL
    if pair.algorithm == 2:
        spans = <Span*>allocate(&worker.scratch, pair.strips.n_strips, sizeof(Span))
    outcome[0] = SweepResult(0, 0, 0, 0, Span(0, 0))
    if failed(&worker.scratch) or not choose_queries(pair, &segment, radii.x):
        return
    if pair.k == DEFAULT_K:
        find_radii(pair, segment, few, &default, spans, &radii, outcome, worker)
    else:
        find_radii(pair, segment, many, &shortlist, spans, &radii, outcome, worker)
    if not failed(&worker.scratch):
        total_searched(pair, &segment, &radii, outcome)


cdef bint choose_queries(const Pair* pair, const Segment* segment, double* radii) noexcept nogil:
    """Start the radii of the current pass at FAR and the others at -FAR. Are there any?"""
    cdef const int32_t* x_rank = pair.strips.x_rank + segment.start
    cdef const int32_t* rows = pair.x.order
    cdef const uint8_t* passes = pair.passes
    cdef Py_ssize_t count = segment.end - segment.start, item
    cdef uint8_t current = pair.current, any_chosen = False
    cdef uint8_t[SEGMENT] chosen
    memset(chosen, current, count)
    if not pair.searches_all:
        for item in range(count):
            chosen[item] = passes[rows[x_rank[item]]]
    for item in range(count):
        radii[item] = FAR if chosen[item] == current else -FAR
        any_chosen |= chosen[item] == current
    for item in range(count, (count + N_REALS - 1) // N_REALS * N_REALS):
        radii[item] = -FAR
    return any_chosen


cdef void total_searched(
    const Pair* pair, const Segment* segment, Radii* radii, SweepResult* outcome
) noexcept nogil:
    cdef const double* x = <const double*>pair.strips.x + segment.start
    cdef const double* y = <const double*>pair.strips.y + segment.start
    cdef Py_ssize_t count = segment.end - segment.start, n_searched = 0, item
    cdef double[SEGMENT] searched_x, searched_y
    cdef bint is_searched
    for item in range(count):
        n_searched += radii.x[item] > 0
    if n_searched < count:
        n_searched = 0
        for item in range(count):
            is_searched = radii.x[item] > 0
            searched_x[n_searched], radii.x[n_searched] = x[item], radii.x[item]
            searched_y[n_searched], radii.y[n_searched] = y[item], radii.y[item]
            n_searched += is_searched
        x, y = searched_x, searched_y
    outcome.n_rows = n_searched
    outcome.total = (
        total_in_strip(pair, segment.strip, x, radii.x, n_searched)
        + total_in_marginal(pair.y.marginal, y, radii.y, n_searched, pair.algorithm)
    )


cdef int64_t total_in_strip(
    const Pair* pair, Py_ssize_t strip, const double* centres, double* radii, Py_ssize_t count
) noexcept nogil:
    """`total_in_marginal` for x. If the strip is a run of ties, most radii hold just that."""
    cdef Py_ssize_t start = pair.strips.cut[strip], end = pair.strips.cut[strip + 1]
    cdef RadiusRange whole = radii_holding(pair.x.marginal, start, end)
    cdef Py_ssize_t item, n_others = 0
    cdef double[SEGMENT] other_centres, other_radii
    if pair.algorithm == 2 or whole.up_to <= whole.above:
        return total_in_marginal(pair.x.marginal, centres, radii, count, pair.algorithm)
    for item in range(count):
        other_centres[n_others], other_radii[n_others] = centres[item], radii[item]
        n_others += (radii[item] <= whole.above) | (radii[item] > whole.up_to)
    return (count - n_others) * psi(end - start) + total_in_marginal(
        pair.x.marginal, other_centres, other_radii, n_others, 1
    )


cdef int64_t total_in_marginal(
    const Marginal* marginal, const double* centres, double* radii, Py_ssize_t count, int algorithm
) noexcept nogil:
    """The sum of psi over the counts within up to SEGMENT radii, which may change. O(count).

    Algorithm 1 counts the centre and not the boundary; algorithm 2 does the opposite.
    """
    cdef int32_t[SEGMENT] low, high
    cdef Py_ssize_t point
    if algorithm == 2:
        for point in range(count):
            radii[point] = step_by(radii[point], 1)
    find_intervals(marginal, centres, radii, count, low, high)
    for point in range(count):
        high[point] -= low[point] + (algorithm == 2)
    return total_psi(high, count, marginal.n)


cdef inline void find_radii(
    Pair* pair, Segment segment, Reals* best, Shortlist* shortlist, Span* spans, Radii* radii,
    SweepResult* outcome, Worker* worker,
) noexcept nogil:
    cdef Strips strips = pair.strips
    cdef const double* x = <const double*>strips.x
    cdef const double* y = <const double*>strips.y
    cdef Py_ssize_t block, position, n_spans
    cdef Py_ssize_t[2 * N_CURSORS + 1] cursors
    cdef Py_ssize_t[2] adjacent
    cdef Reals[2] query
    cdef Reals* x_radii = <Reals*>radii.x
    cdef Reals* y_radii = <Reals*>radii.y
    cdef Span span
    cdef unsigned active
    cdef Reals bound
    cdef bint has_runs = pair.x.largest_level > GRAIN  # strips of ties seldom reach each other
    start_cursors(&strips, segment.strip, cursors)
    for block in range((segment.end - segment.start + N_REALS - 1) // N_REALS):
        position = segment.start + block * N_REALS
        active = reals_at_most(reals_of(0), x_radii[block])
        if not active or shortlist.k > LONGEST_CHAIN and stopped(worker, 100.0 * shortlist.k):
            continue
        if not has_runs:
            find_adjacent(&strips, y, &segment, position, cursors, adjacent)
        reset_shortlist(best, shortlist, x_radii[block])
        span = start_search(best, shortlist, &query[0], x, y, position)
        if shortlist.k > OWN_BATCHES * BATCH:
            scan_strip(
                best, shortlist, &query[0], x, y, 0, reals_of(0), &span,
                shortlist.k // BATCH // 2,
            )
            flush_pending(best, shortlist)
        if defer_queries(pair, &segment, position, active, best[shortlist.k - 1], outcome):
            x_radii[block] = reals_of(-FAR)
            continue
        if has_runs:
            bound = best[shortlist.k - 1]
            adjacent[0] = level_if_reached(&strips, &segment, position, -1, bound, cursors)
            adjacent[1] = level_if_reached(&strips, &segment, position, 1, bound, cursors)
        n_spans = finish_search(
            best, shortlist, &query[0], &strips, x, y, &segment, position, span, adjacent, cursors,
            spans,
        )
        x_radii[block] = y_radii[block] = best[shortlist.k - 1]
        if spans:
            measure_extents(x, y, position, spans, n_spans, x_radii + block, y_radii + block)


cdef inline Py_ssize_t level_if_reached(
    const Strips* strips, const Segment* segment, Py_ssize_t position, Py_ssize_t side, Reals bound,
    Py_ssize_t* cursors,
) noexcept nogil:
    """`level_in_strip` for an adjacent strip, or 0 if it is out of reach."""
    cdef const double* ascending = <const double*>strips.x_ascending
    cdef Reals x = reals_at(<const double*>strips.x + position)
    cdef Py_ssize_t strip = segment.strip + side
    if not 0 <= strip < strips.n_strips:
        return 0
    if not at_most(gap_to_strip(strips, ascending, strip, side, x), bound):
        return 0
    return level_in_strip(strips, <const double*>strips.y, segment, position, side, cursors)


cdef inline bint defer_queries(
    Pair* pair, const Segment* segment, Py_ssize_t position, unsigned active, Reals bound,
    SweepResult* outcome,
) noexcept nogil:
    """Move the queries to another pass if a first bound on their radii reaches too far."""
    cdef const Strips* strips = &pair.strips
    cdef const double* ascending = <const double*>strips.x_ascending
    cdef const double* y = <const double*>strips.y + position
    cdef Reals x = reals_at(<const double*>strips.x + position)
    cdef Py_ssize_t strip = segment.strip, reach = TOO_MANY_ROWS + ROWS_PER_NEIGHBOUR * pair.k, lane
    cdef Py_ssize_t start = strip_start(strips, strip), end = strip_end(strips, strip)
    cdef Py_ssize_t hops = min(<Py_ssize_t>TOO_MANY_STRIPS, strips.n_strips // 4 + 6)
    cdef unsigned along = 0, across = 0
    cdef uint8_t later
    bound = reals_pick(reals_of(FAR), bound, reals_of(-FAR), bound)
    if position + reach < end:
        along |= reals_at_most(reals_subtract(reals_at(y + reach), reals_at(y)), bound)
    if position - reach >= start:
        along |= reals_at_most(reals_subtract(reals_at(y), reals_at(y - reach)), bound)
    if strip + hops < strips.n_strips:
        across |= at_most(gap_to_strip(strips, ascending, strip + hops, 1, x), bound)
    if strip >= hops:
        across |= at_most(gap_to_strip(strips, ascending, strip - hops, -1, x), bound)

    if along & active and pair.narrower != NO_PASS:
        later = pair.narrower
        outcome.narrower_cost += end - start
    elif across & active and pair.wider != NO_PASS:
        later = pair.wider
        outcome.wider_cost += 4 * BATCH * strips.n_strips
    else:
        return False
    outcome.deferred.low = outcome.deferred.low or position
    outcome.deferred.high = min(position + N_REALS, segment.end)
    for lane in range(N_REALS):
        if active >> lane & 1:
            pair.passes[pair.x.order[strips.x_rank[position + lane]]] = later
    return True


cdef void measure_extents(
    const double* x, const double* y, Py_ssize_t position, const Span* spans, Py_ssize_t n_spans,
    Reals* x_radius, Reals* y_radius,
) noexcept nogil:
    """Shrink the joint radius, on each axis, to the farthest of the neighbours within it."""
    cdef Reals radius = x_radius[0], zero = reals_of(0), x_extent = zero, y_extent = zero
    cdef Reals dx, dy, distance
    cdef Py_ssize_t span, other
    for span in range(n_spans):
        for other in range(spans[span].low, spans[span].high):
            dx = reals_subtract(reals_at(x + position), reals_at(x + other))
            dy = reals_subtract(reals_at(y + position), reals_at(y + other))
            distance = reals_max_abs(dx, dy)
            x_extent = reals_widen(x_extent, reals_pick(distance, radius, dx, zero))
            y_extent = reals_widen(y_extent, reals_pick(distance, radius, dy, zero))
    x_radius[0], y_radius[0] = x_extent, y_extent
