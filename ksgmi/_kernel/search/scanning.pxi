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


cdef inline Py_ssize_t finish_search(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Strips* strips,
    const Coordinate* x, const Coordinate* y, const Segment* segment, Py_ssize_t position,
    Span span, Py_ssize_t* cursors, Span* spans,
) noexcept nogil:
    """Scan every row that may matter. List the spans scanned if asked; return their number."""
    cdef Lanes zero
    broadcast(&zero, <Coordinate>0)
    scan_strip(best, shortlist, query, x, y, 0, zero, &span, NO_LIMIT)
    if spans:
        spans[0] = span
    cdef Py_ssize_t n_spans = scan_side(
        best, shortlist, query, strips, x, y, segment, position, -1, cursors, spans, 1
    )
    n_spans = scan_side(
        best, shortlist, query, strips, x, y, segment, position, 1, cursors, spans, n_spans
    )
    flush_pending(best, shortlist)
    return n_spans


cdef inline Py_ssize_t scan_side(
    Lanes* best, Shortlist* shortlist, const Lanes* query, const Strips* strips,
    const Coordinate* x, const Coordinate* y, const Segment* segment, Py_ssize_t position,
    Py_ssize_t side, Py_ssize_t* cursors, Span* spans, Py_ssize_t n_spans,
) noexcept nogil:
    cdef Py_ssize_t n_lanes = sizeof(Lanes) // sizeof(Coordinate)
    cdef Py_ssize_t middle = min(n_lanes, segment.end - position) // 2
    cdef Py_ssize_t steps = side, strip, beside, batch
    cdef Coordinate target = y[position + middle]
    cdef Lanes x_gap, targets
    cdef Span span
    broadcast(&targets, target)
    while 0 <= segment.strip + steps < strips.n_strips:
        strip = segment.strip + steps
        x_gap = gap_to_strip(strips, <const Coordinate*>strips.x_ascending, strip, side, query[0])
        if not at_most(x_gap, best[shortlist.k - 1]):
            break
        if steps * side <= N_CURSORS:
            beside = advance_cursor(
                y, cursors[steps + N_CURSORS], strip_end(strips, strip), target, targets
            )
            cursors[steps + N_CURSORS] = beside
        else:
            beside = bisect(
                y, strip_start(strips, strip), strip_end(strips, strip), <Coordinate>0, target
            )
        span.low = span.high = beside - middle
        if steps == side:
            span.low = span.high = span.low - OTHER_BATCHES * BATCH // 2
            for batch in range(OTHER_BATCHES):
                scan_batch(best, shortlist, query, x + span.high, y + span.high, side, 0)
                span.high += BATCH
        scan_strip(best, shortlist, query, x, y, side, x_gap, &span, NO_LIMIT)
        if spans:
            spans[n_spans] = span
        n_spans += 1
        steps += side
    return n_spans
