# Mutual information of any two columns of numbers, on strips of doubles.
#
# No one strip width suits data whose density differs wildly between the axes, as with heavy tails
# or unlike units. Queries that would scan far along their strip, or across many strips, are put
# off to a pass on narrower or wider strips. The search is exact, so this changes only its speed.

cdef extern from * nogil:
    const double BEYOND "0x1p1022"

cdef enum:
    FIRST_PASS = 0
    TURNED_PASS = 1
    NO_PASS = 255  # for a row that needs no search, or a way of putting off that is closed
    WIDTH_FACTOR = 12
    NARROWEST = 16
    TOO_MANY_ROWS = 32  # along a strip, per neighbour sought
    TOO_MANY_STRIPS = 24
    PASS_COST = 8  # laying new strips costs as much as meeting this many candidates per row


cdef struct Outcome:
    # What a sweep over one segment found, and how many candidates the rows it put off may cost.
    int64_t total
    Py_ssize_t n_rows
    double narrower_cost, wider_cost


cdef struct Pair:
    const Column* x
    const Column* y
    Py_ssize_t k
    int algorithm
    Tally* tally
    Strips strips
    Outcome* outcomes
    uint8_t* passes  # the pass that is to search each row
    uint8_t current, narrower, wider, n_passes
    bint searches_all


cdef struct Found:
    # Searched rows of one segment, with their radius on each axis.
    Py_ssize_t count
    double[SEGMENT] x, y, x_radius, y_radius


cdef void tally_pair(
    const Column* x, const Column* y, Py_ssize_t k, int algorithm, Tally* tally, Worker* worker
) noexcept nogil:
    if algorithm == 1 and x.grid and y.grid and tally_on_grid(x, y, k, tally, worker):
        return
    if y.n_levels < x.n_levels:
        x, y = y, x  # a run of ties makes an ideal strip
    cdef Pair pair
    pair.x, pair.y, pair.k, pair.algorithm, pair.tally = x, y, k, algorithm, tally
    pair.passes, pair.n_passes = <uint8_t*>allocate(&worker.scratch, x.n, 1), TURNED_PASS + 1
    if not pair.passes:
        return
    memset(pair.passes, FIRST_PASS, x.n)
    if x.largest_level > k and y.largest_level > k:
        tally_copies(&pair, worker)
    if tally.n_rows == x.n or failed(&worker.scratch):
        return
    cdef Py_ssize_t width = strip_width(x.n, k)
    cdef bint turn = y.largest_level > width and set_aside_runs(&pair, width)
    pair.searches_all = not turn and tally.n_rows == 0
    run_pass(&pair, FIRST_PASS, width, x.level != NULL, True, True, worker)
    if turn:
        pair.x, pair.y = y, x
        run_pass(&pair, TURNED_PASS, width, True, True, True, worker)


cdef bint set_aside_runs(Pair* pair, Py_ssize_t width) noexcept nogil:
    """Long runs of ties in y lie across the strips. Give them a turned pass, if that pays."""
    cdef const Column* y = pair.y
    cdef Py_ssize_t level, place, size, n_unsettled
    cdef double cost = 0
    for level in range(y.n_levels):
        size, n_unsettled = level_size(y, level), 0
        for place in range(y.level_start[level], y.level_start[level + 1] if size > width else 0):
            n_unsettled += pair.passes[y.order[place]] == FIRST_PASS
        cost += <double>n_unsettled / N_REALS * size * width / y.n
    if cost <= y.n:
        return False
    for level in range(y.n_levels):
        size = level_size(y, level)
        for place in range(y.level_start[level], y.level_start[level + 1] if size > width else 0):
            pair.passes[y.order[place]] |= TURNED_PASS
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
    cdef Py_ssize_t n = pair.x.n
    cdef uint8_t narrower = pair.n_passes, wider = pair.n_passes + 1
    pair.n_passes += 2
    lay_strips(
        &pair.strips, pair.x, pair.y, <const double*>pair.x.marginal.values,
        <const double*>pair.y.marginal.values, <double>BEYOND, width, whole_levels, worker,
    )
    if failed(&worker.scratch):
        return
    pair.outcomes = <Outcome*>allocate(&worker.scratch, pair.strips.n_segments, sizeof(Outcome))
    may_narrow &= whole_levels or width > NARROWEST
    cdef Outcome left = sweep(
        pair, number, narrower if may_narrow else NO_PASS, wider if may_widen else NO_PASS, worker
    )
    cdef double affordable = <double>PASS_COST * n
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


cdef Outcome sweep(
    Pair* pair, uint8_t current, uint8_t narrower, uint8_t wider, Worker* worker
) noexcept nogil:
    """Search the rows of one pass, add their terms to the tally, and say what was put off."""
    cdef Py_ssize_t n = pair.x.n, k = pair.k, n_segments = pair.strips.n_segments, segment
    cdef int64_t constant = psi(k) + psi(n) - (ONE // k if pair.algorithm == 2 else 0)
    cdef Outcome left = Outcome(0, 0, 0, 0)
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
    cdef Outcome outcome = Outcome(0, 0, 0, 0)
    cdef Found found
    cdef Reals[DEFAULT_K] few
    cdef Shortlist default = shortlist_of(DEFAULT_K), shortlist = shortlist_of(pair.k)
    cdef Reals* many = <Reals*>new_distances(&worker.scratch, &shortlist)
    cdef Span* spans = NULL
    if pair.algorithm == 2:
        spans = <Span*>allocate(&worker.scratch, pair.strips.n_strips, sizeof(Span))
    if failed(&worker.scratch):
        return
    if pair.k == DEFAULT_K:
        find_radii(pair, index, few, &default, spans, &found, &outcome, worker)
    else:
        find_radii(pair, index, many, &shortlist, spans, &found, &outcome, worker)
    if failed(&worker.scratch):
        return
    outcome.n_rows = found.count
    outcome.total = (
        total_in_marginal(pair.x.marginal, found.x, found.x_radius, found.count, pair.algorithm)
        + total_in_marginal(pair.y.marginal, found.y, found.y_radius, found.count, pair.algorithm)
    )
    pair.outcomes[index] = outcome


cdef int64_t total_in_marginal(
    const Marginal* marginal, const double* centres, double* radii, Py_ssize_t count, int algorithm
) noexcept nogil:
    """Algorithm 1 counts the centre and not the boundary; algorithm 2 does the opposite."""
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
    Pair* pair, Py_ssize_t index, Reals* best, Shortlist* shortlist, Span* spans, Found* found,
    Outcome* outcome, Worker* worker,
) noexcept nogil:
    cdef Strips strips = pair.strips
    cdef Segment segment = strips.segments[index]
    cdef const double* x = <const double*>strips.x
    cdef const double* y = <const double*>strips.y
    cdef Py_ssize_t position = segment.start - N_REALS, n_spans
    cdef Py_ssize_t[2 * REMEMBERED + 1] cursors
    cdef Reals[2] query, radii
    cdef Reals start
    cdef Span span
    cdef unsigned active
    found.count = 0
    start_cursors(&strips, segment.strip, cursors)
    while position + N_REALS < segment.end:
        position += N_REALS
        start = starting_distances(pair, position, segment.end)
        active = reals_at_most(reals_of(0), start)
        if not active:
            continue
        if shortlist.k > LONGEST_CHAIN and stopped(worker, 100.0 * shortlist.k):
            return
        clear(best, shortlist, start)
        span = start_search(best, shortlist, &query[0], x, y, position)
        if shortlist.k > BATCH:
            slide(best, shortlist, &query[0], x, y, reals_of(0), &span, shortlist.k // BATCH // 2)
            catch_up(best, shortlist)
        if put_off(pair, &segment, position, active, best[shortlist.k - 1], outcome):
            continue
        n_spans = finish_search(
            best, shortlist, &query[0], &strips, x, y, &segment, position, span, cursors, spans
        )
        radii[0] = radii[1] = best[shortlist.k - 1]
        if spans:
            measure_extents(x, y, position, spans, n_spans, radii)
        note_found(found, x + position, y + position, radii, active)


cdef inline Reals starting_distances(
    const Pair* pair, Py_ssize_t position, Py_ssize_t end
) noexcept nogil:
    cdef double[N_REALS] distances
    cdef Py_ssize_t lane
    if pair.searches_all and position + N_REALS <= end:
        return reals_of(FAR)
    for lane in range(N_REALS):
        distances[lane] = -FAR
    for lane in range(min(<Py_ssize_t>N_REALS, end - position)):
        distances[lane] = (
            FAR if pair.passes[pair.strips.rows[position + lane]] == pair.current else -FAR
        )
    return reals_at(distances)


cdef inline bint put_off(
    Pair* pair, const Segment* segment, Py_ssize_t position, unsigned active, Reals bound,
    Outcome* outcome,
) noexcept nogil:
    """Move the queries to another pass if a first bound on their radii reaches too far."""
    cdef const Strips* strips = &pair.strips
    cdef const double* ascending = <const double*>strips.x_ascending
    cdef const double* y = <const double*>strips.y + position
    cdef Reals x = reals_at(<const double*>strips.x + position)
    cdef Py_ssize_t strip = segment.strip, reach = TOO_MANY_ROWS * (pair.k + 1), lane
    cdef Py_ssize_t start = strip_start(strips, strip), end = strip_end(strips, strip)
    cdef unsigned along = 0, across = 0
    cdef uint8_t later
    bound = reals_pick(reals_of(FAR), bound, reals_of(-FAR), bound)
    if position + reach < end:
        along |= reals_at_most(reals_subtract(reals_at(y + reach), reals_at(y)), bound)
    if position - reach >= start:
        along |= reals_at_most(reals_subtract(reals_at(y), reals_at(y - reach)), bound)
    if strip + TOO_MANY_STRIPS < strips.n_strips:
        across |= at_most(gap_to_strip(strips, ascending, strip + TOO_MANY_STRIPS, 1, x), bound)
    if strip >= TOO_MANY_STRIPS:
        across |= at_most(gap_to_strip(strips, ascending, strip - TOO_MANY_STRIPS, -1, x), bound)

    if along & active and pair.narrower != NO_PASS:
        later = pair.narrower
        outcome.narrower_cost += end - start
    elif across & active and pair.wider != NO_PASS:
        later = pair.wider
        outcome.wider_cost += 4 * BATCH * strips.n_strips
    else:
        return False
    for lane in range(N_REALS):
        if active >> lane & 1:
            pair.passes[strips.rows[position + lane]] = later
    return True


cdef void measure_extents(
    const double* x, const double* y, Py_ssize_t position, const Span* spans, Py_ssize_t n_spans,
    Reals* radii,
) noexcept nogil:
    """Shrink the joint radius, on each axis, to the farthest of the neighbours within it."""
    cdef Reals radius = radii[0], zero = reals_of(0), x_extent = zero, y_extent = zero
    cdef Reals dx, dy, distance
    cdef Py_ssize_t span, other
    for span in range(n_spans):
        for other in range(spans[span].low, spans[span].high):
            dx = reals_subtract(reals_at(x + position), reals_at(x + other))
            dy = reals_subtract(reals_at(y + position), reals_at(y + other))
            distance = reals_max_abs(dx, dy)
            x_extent = reals_widen(x_extent, reals_pick(distance, radius, dx, zero))
            y_extent = reals_widen(y_extent, reals_pick(distance, radius, dy, zero))
    radii[0], radii[1] = x_extent, y_extent


cdef inline void note_found(
    Found* found, const double* x, const double* y, const Reals* radii, unsigned active
) noexcept nogil:
    cdef Py_ssize_t lane, count = found.count
    if active == (1 << N_REALS) - 1:
        (<Reals*>&found.x[count])[0], (<Reals*>&found.x_radius[count])[0] = reals_at(x), radii[0]
        (<Reals*>&found.y[count])[0], (<Reals*>&found.y_radius[count])[0] = reals_at(y), radii[1]
        count += N_REALS
    else:
        for lane in range(N_REALS):
            found.x[count], found.x_radius[count] = x[lane], (<const double*>&radii[0])[lane]
            found.y[count], found.y_radius[count] = y[lane], (<const double*>&radii[1])[lane]
            count += active >> lane & 1
    found.count = count
