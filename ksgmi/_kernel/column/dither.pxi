# Tiny random offsets that order equal distances, which a count would otherwise get wrong.
#
# They are drawn from a hash of the column's ranks, so a column has the same ones in every call.
#
# Uses: numbers, arena, workers, ranking.

cdef extern from * nogil:
    # Ties spread over this part of the smallest gap, or as far as it takes to tell them apart.
    const double DITHER_PER_GAP "0x1p-24"
    const double DITHER_PER_TIE "0x1p-50"
    const double PER_32_BITS "0x1p-32"

cdef enum:
    JITTER_STEPS = 1024  # the fewest offsets that rounding must leave to a value without ties
    EVEN_GAPS_PERCENT = 2


cdef double least_gap(const Column* column, const double* values) noexcept nogil:
    cdef double least = INFINITY
    cdef Py_ssize_t level, start
    for level in range(1, column.n_levels):
        start = first_place(column, level)
        least = min(least, values[start] - values[start - 1])
    return least


cdef void shuffle_ties(Column* column, Arena* arena, Worker* worker) noexcept nogil:
    """Put the tied rows of a complete column of numbers in random order, once. O(n)."""
    if not column.level or column.is_label or column.stable_order:
        return
    cdef const int32_t* stable = column.order
    cdef int32_t* order = new_ints(arena, column.n)
    cdef uint64_t seed = scramble(fingerprint(column))
    cdef int32_t[SEGMENT] others
    cdef int32_t segment, first, count, item
    for segment in range(count_segments(column.n)):
        if stopped(worker, 5.0 * SEGMENT):
            return
        first = segment * SEGMENT
        count = min(<Py_ssize_t>SEGMENT, column.n - first)
        gather(column.level_start, column.level + first, count, others)
        for item in range(count):
            others[item] += (
                <uint64_t>random_word(seed, first + item)
                * <uint32_t>(first + item + 1 - others[item]) >> 32
            )
        for item in range(count):
            order[first + item] = order[others[item]]
            order[others[item]] = stable[first + item]
    column.order, column.stable_order, column.tie_seed = order, stable, seed
    invert(order, column.rank, column.n, worker)


cdef void dither(const Column* column, double* values, Worker* worker) noexcept nogil:
    """Spread each run of shuffled ties in the ascending `values` over a tiny interval. O(n)."""
    cdef const int32_t* level_start = column.level_start
    cdef uint64_t stream = scramble(column.tie_seed)
    cdef Py_ssize_t level, start, size
    cdef double least = least_gap(column, values), below = -INFINITY, value, room, width
    for level in range(column.n_levels):
        start, size = level_start[level], level_start[level + 1] - level_start[level]
        value = values[start]
        if size > 1 and not stopped(worker, 2.0 * size):
            room = min(value - below, values[start + size] - value) / 4
            width = max(least * DITHER_PER_GAP, size * fabs(value) * DITHER_PER_TIE)
            spread_run(values, start, size, min(width, room), stream)
        below = value


cdef inline void spread_run(
    double* values, int32_t start, int32_t size, double width, uint64_t stream
) noexcept nogil:
    """Put each value at a random point of its own equal share of the width."""
    cdef double centre = values[start], share = width / size, middle = start + (size - 1) / 2.0
    cdef int32_t place
    for place in range(start, start + size):
        values[place] = centre + share * (place - middle + random_offset(stream, place))


cdef inline double random_offset(uint64_t stream, uint32_t draw) noexcept nogil:
    """Uniform between -1/2 and 1/2."""
    return <int32_t>random_word(stream, draw) * PER_32_BITS


cdef bint has_even_gaps(const Column* column) noexcept nogil:
    """Whether the raw values often lie equally far apart, as ranks or dates do. O(levels).

    A gap between levels is compared with the next, and with the one after to see alternations.
    """
    cdef Py_ssize_t n_levels = column.n_levels - column.has_gap_level, level, n_equal = 0
    cdef double gap, last = -1, before_last = -1
    for level in range(1, n_levels):
        gap = column.raw[first_place(column, level)] - column.raw[first_place(column, level) - 1]
        n_equal += min(fabs(gap - last), fabs(gap - before_last)) < gap * DITHER_PER_GAP
        last, before_last = gap, last
    return 100 * n_equal >= EVEN_GAPS_PERCENT * n_levels


cdef void jitter(const Column* column, double* values) noexcept nogil:
    """Move each of the ascending `values` that has no tie by a tiny random offset. O(n).

    A column ranked in reverse gets the opposite offsets, and therefore the same distances.
    """
    cdef uint64_t identity = fingerprint(column), stream = scramble(min(identity, -identity))
    cdef double sign = 1 if identity < -identity else -1
    cdef double least = least_gap(column, values), below = -INFINITY, value, room, width
    cdef Py_ssize_t place
    for place in range(column.n):
        value = values[place]
        if level_size(column, level_at(column, place)) == 1:
            room = min(value - below, values[place + 1] - value) / 4
            width = max(least * DITHER_PER_GAP, JITTER_STEPS * fabs(value) * DITHER_PER_TIE)
            values[place] += sign * min(width, room) * random_offset(stream, column.order[place])
        below = value


cdef void keep_increasing(double* values, Py_ssize_t n) noexcept nogil:
    """Part any values that rounding has merged, so that no distance is zero. O(n)."""
    cdef Py_ssize_t place
    for place in range(1, n):
        if values[place] <= values[place - 1]:
            values[place] = nextafter(values[place - 1], INFINITY)
