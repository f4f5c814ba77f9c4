# From ranks to the values between which distances are measured.
#
# Uses: numbers, arena, workers, marginal, grid, ranking.

cdef enum Scale:
    NORMAL
    STANDARD
    UNSCALED

cdef extern from * nogil:
    # Unscaled data is shrunk by a power of two, which changes no result and keeps it below FAR.
    const double SHRINK "0x1p-5"
    # Ties spread over this part of the smallest gap, or as far as it takes to tell them apart.
    const double DITHER_PER_GAP "0x1p-24"
    const double DITHER_PER_TIE "0x1p-50"
    const double PER_32_BITS "0x1p-32"


cdef struct NormalScores:
    # What all columns of n rows without ties share.
    Marginal* marginal
    Grid* grid


cdef inline double normal_score(Py_ssize_t start, Py_ssize_t end, Py_ssize_t n) noexcept nogil:
    """The score of the places [start, end), mirrored so that it is exactly antisymmetric."""
    if start + end > n:
        return -ndtri((n - (start + end) / 2.0) / n)
    return ndtri((start + end) / 2.0 / n)


cdef void score_segment(void* context, Py_ssize_t segment, Worker* _worker) noexcept nogil:
    cdef Marginal* marginal = <Marginal*>context
    cdef Py_ssize_t n = marginal.n, place
    cdef double score
    for place in range(segment * SEGMENT, min((segment + 1) * SEGMENT, (n + 1) // 2)):
        score = normal_score(place, place + 1, n)
        marginal.values[n - 1 - place] = -score
        marginal.values[place] = score


cdef NormalScores* new_normal_scores(Py_ssize_t n, Arena* arena, Worker* worker) noexcept nogil:
    """The normal scores of n > 1 rows with their index and grid, or NULL on failure. O(n)."""
    cdef NormalScores* scores = <NormalScores*>allocate(arena, 1, sizeof(NormalScores))
    cdef Marginal* marginal = new_marginal(arena, n)
    if failed(arena):
        return NULL
    parallel_for(score_segment, marginal, count_segments((n + 1) // 2), 8.0 * SEGMENT, worker)
    if failed(arena):
        return NULL
    index_marginal(marginal, NULL, n, arena)
    scores[0] = NormalScores(marginal, new_grid(marginal.values, n, arena, worker))
    return NULL if failed(arena) else scores


cdef inline bint shares_scores(const Column* column, Scale scale) noexcept nogil:
    """Whether a column's scaled values are the plain normal scores of its length."""
    return scale == NORMAL and not column.level


cdef inline bint is_unscalable(const Column* column) noexcept nogil:
    """Whether a column has infinities under a scale that needs finite values."""
    return column.raw != NULL and column.has_infinity


cdef inline bint needs_scaling(const Column* column) noexcept nogil:
    """Whether a column holds numbers that vary and have no marginal yet."""
    return not column.is_label and not column.marginal and column.n_levels > 1


cdef double write_scaled(
    const Column* column, Scale scale, const NormalScores* known, double* values
) noexcept nogil:
    """Write a column's scaled values by place, and return the log of what divided them. O(n).

    `known` is NULL, or normal scores for as many rows, which saves computing most of them.
    """
    cdef Py_ssize_t n = column.n, start, end = 0, level, place
    cdef const double* raw = column.raw
    cdef double score, median
    if scale == STANDARD:
        return standardize(raw, n, values)
    if scale == UNSCALED:
        # Ties need spare precision for their dither, which a large offset would use up.
        median = raw[n // 2] * SHRINK if column.level else 0
        for place in range(n):
            values[place] = raw[place] * SHRINK - median
        return -log(SHRINK)
    if known:
        memcpy(values, known.marginal.values, n * sizeof(double))
    for level in range(column.n_levels):
        start, end = end, end + level_size(column, level)
        if not known or end - start > 1:
            score = normal_score(start, end, n)
            for place in range(start, end):
                values[place] = score
    return NAN


cdef double standardize(const double* raw, Py_ssize_t n, double* values) noexcept nogil:
    # Only distances matter, so the centre is the median, which outliers cannot drag away.
    cdef int exponent
    frexp(max(-raw[0], raw[n - 1]), &exponent)
    cdef double unit = ldexp(1, -min(max(exponent, -1000), 1000))
    cdef double median = (raw[(n - 1) // 2] * unit + raw[n // 2] * unit) / 2
    cdef double total = 0, squares = 0, deviation
    cdef Py_ssize_t place
    for place in range(n):
        values[place] = raw[place] * unit - median
        total += values[place]
        squares += values[place] * values[place]
    deviation = sqrt((squares - total * total / n) / n)
    for place in range(n):
        values[place] /= deviation
    return log(deviation) - log(unit)


cdef void scale_column(
    Column* column, Scale scale, const NormalScores* known, Arena* arena, Worker* worker
) noexcept nogil:
    """Give a complete column a marginal of its own, allocated from `arena`. O(n).

    Tied rows are dithered, which reorders them in `order` and `rank`.
    """
    cdef Marginal* marginal = new_marginal(arena, column.n)
    if not marginal:
        return
    column.log_unit = write_scaled(column, scale, known, marginal.values)
    if column.level and not stopped(worker, 5.0 * column.n):
        dither(column, marginal.values, worker)
    if stopped(worker, 5.0 * column.n):
        return
    keep_increasing(marginal.values, column.n)
    index_marginal(marginal, column.level_start, column.n_levels, arena)
    column.marginal = marginal


cdef void dither(Column* column, double* values, Worker* worker) noexcept nogil:
    """Spread each run of ties over a tiny interval, in an order drawn from the column's ranks."""
    cdef const int32_t* level_start = column.level_start
    cdef uint64_t stream = scramble(fingerprint(column))
    cdef Py_ssize_t level, start, size
    cdef double smallest_gap = INFINITY, below = -INFINITY, value, room, width
    for level in range(1, column.n_levels):
        start = level_start[level]
        smallest_gap = min(smallest_gap, values[start] - values[start - 1])
    for level in range(column.n_levels):
        start, size = level_start[level], level_start[level + 1] - level_start[level]
        value = values[start]
        if size > 1 and not stopped(worker, 4.0 * size):
            room = min(value - below, values[start + size] - value) / 4
            width = max(smallest_gap * DITHER_PER_GAP, size * fabs(value) * DITHER_PER_TIE)
            spread_run(
                values + start, column.order + start, size, min(width, room),
                stream + start * GOLDEN_GAMMA,
            )
        below = value
    invert(column.order, column.rank, column.n, worker)


cdef inline void spread_run(
    double* values, int32_t* rows, Py_ssize_t size, double width, uint64_t stream
) noexcept nogil:
    """Shuffle the rows, and put each at a random point of its own equal share of the width."""
    cdef double centre = values[0], share = width / size, offset = -size / 2.0
    cdef Py_ssize_t member, other
    cdef uint64_t bits
    for member in range(size):
        bits = random_bits(stream, member)
        values[member] = centre + share * (offset + <uint32_t>bits * PER_32_BITS)
        offset += 1
        other = random_below(bits >> 32, member + 1)
        rows[member], rows[other] = rows[other], rows[member]


cdef void keep_increasing(double* values, Py_ssize_t n) noexcept nogil:
    """Part any values that rounding has merged, so that no distance is zero."""
    cdef Py_ssize_t place
    for place in range(1, n):
        if values[place] <= values[place - 1]:
            values[place] = nextafter(values[place - 1], INFINITY)
