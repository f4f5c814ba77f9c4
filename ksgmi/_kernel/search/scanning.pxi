# Nearest neighbours in the plane, without a tree.
#
# A register holds consecutive rows of one strip as its queries, and scans along that strip and then
# along its neighbours. Each lane tests the candidates beside its own query until the gap in y, or
# to the next strip, exceeds its k-th distance.
#
# Uses: lanes, marginal, nearest, strips.

cdef enum:
    N_CURSORS = 12  # strips to each side in which a search resumes where the last one looked
    NO_LIMIT = -1
    # Batches scanned without asking whether they are needed, which is cheaper than a missed branch.
    OWN_BATCHES = 2  # each way
    OTHER_BATCHES = 4  # in the adjacent strips


cdef struct Span:
    # The positions [low, high) that the first lane has scanned.
    Py_ssize_t low, high


cdef inline void start_cursors(
    const Strips* strips, Py_ssize_t strip, Py_ssize_t* cursors
) noexcept nogil:
    """Point the cursors at the starts of the strips around a given one."""
    cdef Py_ssize_t other
    for other in range(max(strip - N_CURSORS, 0), min(strip + N_CURSORS + 1, strips.n_strips)):
        cursors[other - strip + N_CURSORS] = strip_start(strips, other)


cdef inline void scan_batch(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Coordinate* x, const Coordinate* y,
    Py_ssize_t x_side, Py_ssize_t y_side,
) noexcept nogil:
    """Insert, for each lane, the BATCH rows from its own offset on.

    One difference has a known sign, which saves taking its magnitude: that in x for a strip to
    one side, 1 or -1, and that in y for the queries' own strip, side 0.
    """
    cdef Lanes[BATCH] distances
    cdef Lanes xs, ys
    cdef Py_ssize_t shift
    for shift in range(BATCH):
        xs, ys = (<const Lanes*>(x + shift))[0], (<const Lanes*>(y + shift))[0]
        if x_side:
            distances[shift] = widened(outward(query[0], xs, x_side), minus(query[1], ys))
        else:
            distances[shift] = widened(outward(query[1], ys, y_side), minus(query[0], xs))
    insert_batch(best, shortlist, &distances[0])


cdef inline Lanes outward(Lanes query, Lanes other, Py_ssize_t side) noexcept nogil:
    return minus(other, query) if side > 0 else minus(query, other)


cdef inline void scan_strip(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Coordinate* x,
    const Coordinate* y, Py_ssize_t side, Lanes x_gap, Span* span, Py_ssize_t limit,
) noexcept nogil:
    """Widen a span, by at most `limit` batches each way, while any lane may still gain."""
    cdef Py_ssize_t n_batches = 0, kth = shortlist.k - 1
    while (limit == NO_LIMIT or n_batches < limit) and at_most(
        larger(x_gap, minus((<const Lanes*>(y + span.high))[0], query[1])), best[kth]
    ):
        scan_batch(best, shortlist, query, x + span.high, y + span.high, side, 1)
        span.high += BATCH
        n_batches += 1
    n_batches = 0
    while (limit == NO_LIMIT or n_batches < limit) and at_most(
        larger(x_gap, minus(query[1], (<const Lanes*>(y + span.low - 1))[0])), best[kth]
    ):
        span.low -= BATCH
        scan_batch(best, shortlist, query, x + span.low, y + span.low, side, -1)
        n_batches += 1


cdef inline Span start_search(
    Lanes* best, Shortlist* shortlist, Lanes* query, const Coordinate* x, const Coordinate* y,
    Py_ssize_t position,
) noexcept nogil:
    """Load the queries at a position and scan the rows next to them, which is always worth it."""
    cdef Py_ssize_t batch
    cdef Span span = Span(position, position + 1)
    query[0], query[1] = (<const Lanes*>(x + position))[0], (<const Lanes*>(y + position))[0]
    for batch in range(OWN_BATCHES):
        span.low -= BATCH
        scan_batch(best, shortlist, query, x + span.low, y + span.low, 0, -1)
        scan_batch(best, shortlist, query, x + span.high, y + span.high, 0, 1)
        span.high += BATCH
    return span


cdef inline Lanes gap_to_strip(
    const Strips* strips, const Coordinate* x_ascending, Py_ssize_t strip, Py_ssize_t side, Lanes x
) noexcept nogil:
    """The least distance in x from each query to a strip on a given side, 1 or -1."""
    cdef Lanes edge
    if side > 0:
        broadcast(&edge, x_ascending[strips.cut[strip]])
        return minus(edge, x)
    broadcast(&edge, x_ascending[strips.cut[strip + 1] - 1])
    return minus(x, edge)


cdef inline Py_ssize_t advance_cursor(
    const Coordinate* y, Py_ssize_t position, Py_ssize_t end, Coordinate target, Lanes targets
) noexcept nogil:
    """The first position above the target, which is usually within two registers."""
    cdef Py_ssize_t n_lanes = sizeof(Lanes) // sizeof(Coordinate)
    cdef uint64_t passed = at_most((<const Lanes*>(y + position))[0], targets) | (
        <uint64_t>at_most((<const Lanes*>(y + position + n_lanes))[0], targets) << n_lanes
    )
    if passed >> (2 * n_lanes - 1):
        return bisect(y, position + 2 * n_lanes, end, <Coordinate>0, target)
    return position + count_low_ones(passed)


cdef inline Py_ssize_t level_in_strip(
    const Strips* strips, const Coordinate* y, const Segment* segment, Py_ssize_t position,
    Py_ssize_t steps, Py_ssize_t* cursors,
) noexcept nogil:
    """The first lane's position some strips away, such that the middle lane keeps its y."""
    cdef Py_ssize_t n_lanes = sizeof(Reals) // sizeof(Coordinate), strip = segment.strip + steps
    cdef Py_ssize_t middle = min(n_lanes, segment.end - position) // 2
    cdef Py_ssize_t end = strip_end(strips, strip), slot = steps + N_CURSORS
    cdef Coordinate target = y[position + middle]
    if not 0 <= slot <= 2 * N_CURSORS:
        return bisect(y, strip_start(strips, strip), end, <Coordinate>0, target) - middle
    if Coordinate is double:
        cursors[slot] = advance_cursor(y, cursors[slot], end, target, reals_of(target))
    else:
        cursors[slot] = advance_cursor(y, cursors[slot], end, target, ints_of(target))
    return cursors[slot] - middle


cdef inline void find_adjacent(
    const Strips* strips, const Coordinate* y, const Segment* segment, Py_ssize_t position,
    Py_ssize_t* cursors, Py_ssize_t* adjacent,
) noexcept nogil:
    """Write `level_in_strip` for the left and the right strip, or 0 where there is none.

    Finding these ahead of a search spares its scans the wait.
    """
    adjacent[0] = adjacent[1] = 0
    if segment.strip > 0:
        adjacent[0] = level_in_strip(strips, y, segment, position, -1, cursors)
    if segment.strip + 1 < strips.n_strips:
        adjacent[1] = level_in_strip(strips, y, segment, position, 1, cursors)


cdef inline Py_ssize_t finish_search(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Strips* strips,
    const Coordinate* x, const Coordinate* y, const Segment* segment, Py_ssize_t position,
    Span span, const Py_ssize_t* adjacent, Py_ssize_t* cursors, Span* spans,
) noexcept nogil:
    """Scan every row that may matter. List the spans scanned if asked; return their number.

    `adjacent` is as from `find_adjacent`. For doubles, it may also be 0 for a strip out of reach.
    """
    cdef Span left = start_side(best, shortlist, query, x, y, -1, adjacent[0])
    cdef Span right = start_side(best, shortlist, query, x, y, 1, adjacent[1])
    cdef Lanes zero
    broadcast(&zero, <Coordinate>0)
    scan_strip(best, shortlist, query, x, y, 0, zero, &span, NO_LIMIT)
    if spans:
        spans[0] = span
    cdef Py_ssize_t n_spans = 1
    # Integers leave out no strip that exists, and are 3% faster without these two branches.
    if Coordinate is int32_t or adjacent[0]:
        n_spans = finish_side(
            best, shortlist, query, strips, x, y, segment, position, -1, left, cursors, spans, 1
        )
    if Coordinate is int32_t or adjacent[1]:
        n_spans = finish_side(
            best, shortlist, query, strips, x, y, segment, position, 1, right, cursors, spans,
            n_spans,
        )
    flush_pending(best, shortlist)
    return n_spans


cdef inline Span start_side(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Coordinate* x, const Coordinate* y,
    Py_ssize_t side, Py_ssize_t level,
) noexcept nogil:
    """Scan the rows around a position in an adjacent strip, unless it is 0."""
    cdef Py_ssize_t batch
    cdef Span span = Span(level - OTHER_BATCHES * BATCH // 2, level - OTHER_BATCHES * BATCH // 2)
    if level:
        for batch in range(OTHER_BATCHES):
            scan_batch(best, shortlist, query, x + span.high, y + span.high, side, 0)
            span.high += BATCH
    return span


cdef inline Py_ssize_t finish_side(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Strips* strips,
    const Coordinate* x, const Coordinate* y, const Segment* segment, Py_ssize_t position,
    Py_ssize_t side, Span span, Py_ssize_t* cursors, Span* spans, Py_ssize_t n_spans,
) noexcept nogil:
    """Widen the span in the adjacent strip, and scan those beyond it that are within reach."""
    cdef Py_ssize_t steps = side
    cdef Lanes x_gap
    while 0 <= segment.strip + steps < strips.n_strips:
        x_gap = gap_to_strip(
            strips, <const Coordinate*>strips.x_ascending, segment.strip + steps, side, query[0]
        )
        if steps != side:
            if not at_most(x_gap, best[shortlist.k - 1]):
                break
            span.low = span.high = level_in_strip(strips, y, segment, position, steps, cursors)
        scan_strip(best, shortlist, query, x, y, side, x_gap, &span, NO_LIMIT)
        if spans:
            spans[n_spans] = span
        n_spans += 1
        steps += side
    return n_spans
