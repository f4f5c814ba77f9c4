# A pair in which most rows share one value of x, its mode. That is usually 0.
#
# The other rows of x, the *rest*, are searched among themselves as one strip. The rows of the mode
# lie on a line along y, where those with k copies are only counted. If y is sparse or discrete too,
# all this takes time in proportion to the rest of both. A row whose radius reaches from one part
# into the other is searched by itself.
#
# Uses: lanes, numbers, arena, workers, marginal, ranking, scaling, nearest, strips, scanning,
# sample, pair, terms.

cdef extern from * nogil:
    const double LABEL_SPACING "0x1p900"  # farther than any scaled numbers are apart

cdef enum:
    MODE_PERCENT = 80
    # Past this many candidates for each row of the sample, the usual strips are faster.
    CANDIDATES_PER_ROW = 12
    MARGIN = 2 * (N_REALS + BATCH)


cdef struct SparsePair:
    const Column* x
    const Column* y
    Py_ssize_t k, mode_start, mode_end, n_rest
    int32_t* y_places  # of the rest, in x's order
    int32_t* rest_by_level  # of y; NULL if it has no ties
    Py_ssize_t candidates_left
    Tally tally


cdef bint suits_sparse(
    const Column* x, const Column* y, const Parameters* parameters
) noexcept nogil:
    """Whether `tally_sparse` applies. x may be labels only if y is. O(1)."""
    if 100 * x.largest_level < MODE_PERCENT * x.n or parameters.k > LONGEST_CHAIN:
        return False
    if x.is_label:
        return parameters.scale != STANDARD or min(x.smallest_level, y.smallest_level) > 1
    if y.is_label:
        return parameters.scale != UNSCALED and y.smallest_level > parameters.k
    return parameters.algorithm == 1


cdef bint tally_sparse(
    const Column* x, const Column* y, Py_ssize_t k, Tally* tally, Worker* worker
) noexcept nogil:
    """Add the terms of two complete, scaled columns to an empty tally. O(rest + levels of y).

    Return False, adding nothing, where the search turns out to be slower than `tally_pair`.
    """
    cdef Mark mark = worker.scratch.top
    cdef Py_ssize_t n_rest = x.n - x.largest_level, item
    cdef SparsePair pair = SparsePair(
        x, y, k, x.level_start[x.mode], x.level_start[x.mode + 1], n_rest,
        new_ints(&worker.scratch, n_rest), NULL, CANDIDATES_PER_ROW * x.n, Tally(0, 0, 0),
    )
    if not pair.y_places:
        return True
    for item in range(n_rest):
        pair.y_places[item] = y.rank[x.order[rest_place(&pair, item)]]
    cdef const uint8_t* is_counted = tally_rest_copies(&pair, worker)
    if is_counted and not x.is_label:
        search_rest(&pair, is_counted, worker)
    if not failed(&worker.scratch) and pair.candidates_left >= 0:
        tally_mode(&pair, worker)
    worker.scratch.top = mark
    if pair.candidates_left >= 0:
        tally[0] = pair.tally
    return pair.candidates_left >= 0


cdef inline Py_ssize_t rest_place(const SparsePair* pair, Py_ssize_t item) noexcept nogil:
    return item if item < pair.mode_start else item + pair.mode_end - pair.mode_start


cdef inline double coordinate(const Column* column, Py_ssize_t place) noexcept nogil:
    if column.is_label:
        return level_at(column, place) * LABEL_SPACING
    return column.marginal.values[place]


cdef inline bint needs_no_search(const SparsePair* pair, Py_ssize_t n_equal) noexcept nogil:
    return n_equal > pair.k or pair.x.is_label


cdef inline int64_t cell_term(
    const SparsePair* pair, Py_ssize_t n_equal, Py_ssize_t x_size, Py_ssize_t y_size
) noexcept nogil:
    if n_equal == 1:
        return lone_term(x_size, y_size, pair.x.n)
    return psi(n_equal) + psi(pair.x.n) - psi(x_size) - psi(y_size)


cdef const uint8_t* tally_rest_copies(SparsePair* pair, Worker* worker) noexcept nogil:
    """Add the terms of the rest's rows that have k copies, and return a flag for each row."""
    cdef const Column* x = pair.x
    cdef const Column* y = pair.y
    cdef uint8_t* is_counted = <uint8_t*>allocate(&worker.scratch, pair.n_rest, 1)
    cdef int32_t* counts = new_ints(&worker.scratch, 2 * y.n_levels if y.level else 1)
    cdef Py_ssize_t first = 0, size, item, level
    if failed(&worker.scratch):
        return NULL
    memset(is_counted, False, pair.n_rest)
    if not y.level:
        return is_counted
    memset(counts, 0, 2 * y.n_levels * sizeof(int32_t))
    pair.rest_by_level = counts + y.n_levels
    for item in range(pair.n_rest):
        pair.rest_by_level[y.level[pair.y_places[item]]] += 1
    while first < pair.n_rest and needs_no_search(pair, y.largest_level):
        size = level_size(x, x.level[rest_place(pair, first)])
        if needs_no_search(pair, size):
            for item in range(first, first + size):
                counts[y.level[pair.y_places[item]]] += 1
            for item in range(first, first + size):
                level = y.level[pair.y_places[item]]
                if needs_no_search(pair, counts[level]):
                    is_counted[item] = True
                    add_terms(
                        &pair.tally, cell_term(pair, counts[level], size, level_size(y, level)), 1
                    )
            for item in range(first, first + size):
                counts[y.level[pair.y_places[item]]] = 0
        first += size
    return is_counted


cdef void search_rest(SparsePair* pair, const uint8_t* is_counted, Worker* worker) noexcept nogil:
    """Search the rest as one strip along x, no farther than the mode."""
    cdef Py_ssize_t n_rest = pair.n_rest, item, segment
    cdef double* xs = new_reals(&worker.scratch, n_rest + 2 * MARGIN)
    cdef double* ys = new_reals(&worker.scratch, n_rest + 2 * MARGIN)
    if failed(&worker.scratch):
        return
    xs, ys = xs + MARGIN, ys + MARGIN
    pad(ys, xs, -MARGIN, MARGIN, <double>-PADDING_Y)
    pad(ys, xs, n_rest, MARGIN, <double>PADDING_Y)
    for item in range(n_rest):
        xs[item] = pair.x.marginal.values[rest_place(pair, item)]
        ys[item] = coordinate(pair.y, pair.y_places[item])
    for segment in range(count_segments(n_rest)):
        if pair.candidates_left >= 0 and not failed(&worker.scratch):
            search_rest_segment(pair, xs, ys, is_counted, segment * SEGMENT, worker)


cdef void search_rest_segment(
    SparsePair* pair, const double* xs, const double* ys, const uint8_t* is_counted,
    Py_ssize_t first, Worker* worker,
) noexcept nogil:
    cdef Py_ssize_t count = min(<Py_ssize_t>SEGMENT, pair.n_rest - first), n_found = 0, item, block
    cdef Py_ssize_t n_blocks = (count + N_REALS - 1) // N_REALS, n_scanned, position
    cdef Py_ssize_t fair_share = CANDIDATES_PER_ROW * pair.x.n * N_REALS // pair.n_rest + 1
    cdef double lowest = pair.x.marginal.values[pair.mode_start]
    cdef double highest = pair.x.marginal.values[pair.mode_end - 1]
    cdef double[SEGMENT] bounds, radii, found_x, found_y
    cdef Reals[DEFAULT_K] few
    cdef Reals[LONGEST_CHAIN] many
    cdef Shortlist default = shortlist_of(DEFAULT_K), shortlist = shortlist_of(pair.k)
    for item in range(n_blocks * N_REALS):
        bounds[item] = -FAR
        if item < count and not is_counted[first + item]:
            bounds[item] = max(xs[first + item] - highest, lowest - xs[first + item])
        radii[item] = bounds[item]
    for block in range(n_blocks):
        position = first + block * N_REALS
        if pair.k == DEFAULT_K:
            n_scanned = scan_rest(few, &default, xs, ys, position, <Reals*>radii + block)
        else:
            n_scanned = scan_rest(many, &shortlist, xs, ys, position, <Reals*>radii + block)
        pair.candidates_left -= n_scanned
        # Give up early, as soon as the blocks so far have had well over their share.
        if pair.candidates_left < (pair.n_rest - position) // N_REALS * fair_share - 2 * pair.x.n:
            pair.candidates_left = -1
        if pair.candidates_left < 0 or stopped(worker, n_scanned):
            return
    for item in range(count):
        position = first + item
        if radii[item] < bounds[item]:
            found_x[n_found], found_y[n_found] = xs[position], ys[position]
            radii[n_found] = radii[item]
            n_found += 1
        elif bounds[item] > 0:
            search_one_row(pair, rest_place(pair, position), pair.y_places[position])
    add_searched(pair, found_x, found_y, radii, n_found)


cdef inline Py_ssize_t scan_rest(
    Reals* best, Shortlist* shortlist, const double* xs, const double* ys, Py_ssize_t position,
    Reals* radii,
) noexcept nogil:
    """Shrink a register of radii to the k-th distances, and return the candidates scanned."""
    cdef Span span = Span(position, position + 1)
    cdef Reals[2] query
    query[0], query[1] = reals_at(ys + position), reals_at(xs + position)
    reset_shortlist(best, shortlist, radii[0])
    scan_strip(best, shortlist, &query[0], ys, xs, 0, reals_of(0), &span, NO_LIMIT)
    radii[0] = best[shortlist.k - 1]
    return span.high - span.low


cdef void add_searched(
    SparsePair* pair, const double* xs, const double* ys, double* radii, Py_ssize_t count
) noexcept nogil:
    cdef int64_t total = total_in_marginal(pair.x.marginal, xs, radii, count, 1)
    cdef Py_ssize_t item
    if pair.y.is_label:
        for item in range(count):
            total += psi(level_size(pair.y, <Py_ssize_t>(ys[item] / LABEL_SPACING)))
    else:
        total += total_in_marginal(pair.y.marginal, ys, radii, count, 1)
    add_equal_terms(&pair.tally, psi(pair.k) + psi(pair.x.n), count)
    add_terms(&pair.tally, -total, 0)


cdef void search_one_row(SparsePair* pair, Py_ssize_t x_place, Py_ssize_t y_place) noexcept nogil:
    """Add a row's term, by visiting all rows in the order of their distance along one axis."""
    cdef double x = coordinate(pair.x, x_place), y = coordinate(pair.y, y_place)
    cdef const Column* along = pair.x
    cdef const Column* across = pair.y
    cdef Py_ssize_t place = x_place, n = pair.x.n, k = pair.k, slot
    cdef double centre = x, other_centre = y, distance, below, above
    # On the axis where the row is farther from the mode, only a few of the mode's rows are visited.
    if not pair.y.is_label and distance_from_mode(pair.y, y) > distance_from_mode(pair.x, x):
        along, across, place, centre, other_centre = pair.y, pair.x, y_place, y, x
    cdef const double* values = along.marginal.values
    cdef Py_ssize_t low = place, high = place
    cdef double[LONGEST_CHAIN] best
    for slot in range(k):
        best[slot] = FAR
    while pair.candidates_left >= 0:
        below, above = centre - values[low - 1] if low else INFINITY, values[high + 1] - centre
        if min(below, above) >= best[k - 1]:
            add_searched(pair, &x, &y, &best[k - 1], 1)
            return
        low, high = low - (below < above), high + (below >= above)
        place = across.rank[along.order[low if below < above else high]]
        distance = max(min(below, above), fabs(coordinate(across, place) - other_centre))
        for slot in range(k):
            best[slot], distance = min(best[slot], distance), max(best[slot], distance)
        pair.candidates_left -= 4


cdef inline double distance_from_mode(const Column* column, double value) noexcept nogil:
    return fabs(value - column.marginal.values[first_place(column, column.mode)])


cdef void tally_mode(SparsePair* pair, Worker* worker) noexcept nogil:
    """List the mode's rows along y and search them. Only the ends of a run of copies matter."""
    cdef const Column* y = pair.y
    cdef Py_ssize_t k = pair.k, most = y.n, count = 0, listed = 0, level, size, n_equal, item
    if y.level:
        most = min(y.n, 2 * k * y.n_levels)
    cdef int32_t* places = new_ints(&worker.scratch, most + 1)
    cdef double* line = new_reals(&worker.scratch, most + 2 * k)
    if failed(&worker.scratch):
        return
    if y.level and needs_no_search(pair, y.largest_level):
        for level in range(y.n_levels):
            size = level_size(y, level)
            n_equal = size - pair.rest_by_level[level]
            if n_equal and needs_no_search(pair, n_equal):
                add_equal_terms(
                    &pair.tally, cell_term(pair, n_equal, pair.x.largest_level, size), n_equal
                )
                if not pair.x.is_label:
                    count += list_mode_rows(pair, listed, y.level_start[level], places + count)
                    count += list_ends_of_copies(pair, level, n_equal, places + count)
                    listed = y.level_start[level + 1]
    if pair.x.is_label:
        return
    count += list_mode_rows(pair, listed, y.n, places + count)
    if y.is_label:  # a class has too few of these rows to give them their neighbours
        for item in range(count):
            if places[item] >= 0:
                search_one_row(pair, pair.x.rank[y.order[places[item]]], places[item])
        return
    for item in range(k):
        line[item], line[k + count + item] = -PADDING_Y, PADDING_Y
    cdef const double* ys = y.marginal.values
    for item in range(count):
        line[k + item] = ys[max(places[item], ~places[item])]
    for item in range(count_segments(count)):
        if pair.candidates_left >= 0 and not stopped(worker, 10.0 * SEGMENT):
            size = min(<Py_ssize_t>SEGMENT, count - item * SEGMENT)
            search_mode_segment(pair, line + k + item * SEGMENT, places + item * SEGMENT, size)


cdef inline bint is_in_mode(const SparsePair* pair, Py_ssize_t y_place) noexcept nogil:
    cdef size_t offset = pair.x.rank[pair.y.order[y_place]] - pair.mode_start
    return offset < <size_t>(pair.mode_end - pair.mode_start)


cdef Py_ssize_t list_mode_rows(
    const SparsePair* pair, Py_ssize_t start, Py_ssize_t end, int32_t* places
) noexcept nogil:
    cdef uint32_t mode_start = pair.mode_start, size = pair.mode_end - pair.mode_start
    cdef Py_ssize_t count = 0, n_ranks, item
    cdef int32_t[SEGMENT] ranks
    while start < end:
        n_ranks = min(<Py_ssize_t>SEGMENT, end - start)
        gather(pair.x.rank, pair.y.order + start, n_ranks, ranks)
        for item in range(n_ranks):
            places[count] = start + item
            count += <uint32_t>ranks[item] - mode_start < size
        start += n_ranks
    return count


cdef Py_ssize_t list_ends_of_copies(
    const SparsePair* pair, Py_ssize_t level, Py_ssize_t n_equal, int32_t* places
) noexcept nogil:
    """List the first and last k of the mode's rows in a level of y, inverted: they have terms."""
    cdef Py_ssize_t count = min(n_equal, 2 * pair.k), item
    cdef Py_ssize_t low = pair.y.level_start[level], high = pair.y.level_start[level + 1] - 1
    for item in range(pair.k):
        while not is_in_mode(pair, low):
            low += 1
        while not is_in_mode(pair, high):
            high -= 1
        places[item], places[count - 1 - item] = ~low, ~high
        low, high = low + 1, high - 1
    return count


cdef void search_mode_segment(
    SparsePair* pair, const double* line, const int32_t* places, Py_ssize_t count
) noexcept nogil:
    """A radius along y stands if it spans the mode's dither and stops short of the rest."""
    cdef RadiusRange whole = radii_holding(pair.x.marginal, pair.mode_start, pair.mode_end)
    cdef const double* ys = pair.y.marginal.values
    cdef Py_ssize_t n = pair.y.n, k = pair.k, n_found = 0, item, n_left, place
    cdef int64_t total = 0
    cdef double[SEGMENT] radii
    for item in range(count):
        radii[item] = FAR
    for n_left in range(k + 1):
        for item in range(count):
            radii[item] = min(
                radii[item],
                max(line[item] - line[item - n_left], line[item + k - n_left] - line[item]),
            )
    for item in range(count):
        place = places[item]
        if place >= 0 and whole.above < radii[item] <= whole.up_to:
            total += psi(count_around(ys, n, place, radii[item]))
            n_found += 1
        elif place >= 0:
            search_one_row(pair, pair.x.rank[pair.y.order[place]], place)
    add_equal_terms(&pair.tally, psi(k) + psi(pair.x.n) - psi(pair.x.largest_level), n_found)
    add_terms(&pair.tally, -total, 0)
