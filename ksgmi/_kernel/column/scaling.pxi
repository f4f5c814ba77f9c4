# From ranks to the values between which distances are measured.
#
# Uses: numbers, arena, workers, marginal, grid, ranking, dither.

cdef enum Scale:
    NORMAL
    STANDARD
    UNSCALED

cdef extern from * nogil:
    # Unscaled data is shrunk by a power of two, which changes no result and keeps it below FAR.
    const double SHRINK "0x1p-5"
    const double LARGEST_SCALED "0x1p1020"
    # A gap level lies this many ranges above the values. Farther would cost its dither precision.
    const double GAP_LEVEL_RANGES "0x1p12"


cdef struct NormalScores:
    # What all columns of n rows without ties share.
    Marginal* marginal
    Grid* grid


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
    scores[0] = NormalScores(marginal, new_grid(n, marginal.values, arena))
    return NULL if failed(arena) else scores


cdef inline bint shares_scores(const Column* column, Scale scale) noexcept nogil:
    """Whether a column's scaled values are the plain normal scores of its length."""
    return scale == NORMAL and not column.level and not column.has_gap_level


cdef inline bint is_unscalable(const Column* column) noexcept nogil:
    """Whether a column has infinities under a scale that needs finite values."""
    return column.raw != NULL and has_infinity(column)


cdef inline bint needs_scaling(const Column* column) noexcept nogil:
    """Whether a column holds numbers that vary and have no marginal yet."""
    return not column.is_label and not column.marginal and column.n_levels > 1


cdef double write_scaled(
    const Column* column, Scale scale, const NormalScores* known, double* values
) noexcept nogil:
    """Write a column's scaled values by place, and return the log of what divided them. O(n).

    `known` is NULL, or normal scores for as many rows, which saves computing most of them.
    """
    cdef Py_ssize_t n = count_values(column), place
    cdef double log_unit = NAN, median, gap_value
    if column.n_levels - column.has_gap_level == 1:
        memset(values, 0, n * sizeof(double))
    elif scale == NORMAL:
        write_normal_scores(column, n, known if n == column.n else NULL, values)
    elif scale == STANDARD:
        log_unit = standardize(column.raw, n, values)
    else:
        # A dither needs spare precision, which a large offset would use up.
        median = column.raw[n // 2] * SHRINK if column.level or column.is_evenly_spaced else 0
        for place in range(n):
            values[place] = column.raw[place] * SHRINK - median
        log_unit = -log(SHRINK)
    if column.has_gap_level:
        gap_value = values[n - 1] + GAP_LEVEL_RANGES * ((values[n - 1] - values[0]) or 1)
        for place in range(n, column.n):
            values[place] = min(gap_value, LARGEST_SCALED)
    return log_unit


cdef void write_normal_scores(
    const Column* column, Py_ssize_t n, const NormalScores* known, double* values
) noexcept nogil:
    cdef Py_ssize_t start, end = 0, level, place
    cdef double score
    if known:
        memcpy(values, known.marginal.values, n * sizeof(double))
    for level in range(column.n_levels - column.has_gap_level):
        start, end = end, end + level_size(column, level)
        if not known or end - start > 1:
            score = normal_score(start, end, n)
            for place in range(start, end):
                values[place] = score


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
    """Give a complete column with shuffled ties a marginal of its own, from `arena`. O(n)."""
    cdef Marginal* marginal = new_marginal(arena, column.n)
    if not marginal:
        return
    column.is_evenly_spaced = scale != NORMAL and has_even_gaps(column)
    column.log_unit = write_scaled(column, scale, known, marginal.values)
    if column.is_evenly_spaced:
        jitter(column, marginal.values)
    if column.level and not stopped(worker, 5.0 * column.n):
        dither(column, marginal.values, worker)
    if not stopped(worker, 5.0 * column.n):
        set_marginal(column, marginal, arena)


cdef void jitter_column(Column* column, Arena* arena) noexcept nogil:
    """Give a scaled column a marginal of its own, whose values without ties are jittered. O(n)."""
    cdef Marginal* marginal = new_marginal(arena, column.n)
    if marginal:
        memcpy(marginal.values, column.marginal.values, column.n * sizeof(double))
        jitter(column, marginal.values)
        set_marginal(column, marginal, arena)


cdef void set_marginal(Column* column, Marginal* marginal, Arena* arena) noexcept nogil:
    keep_increasing(marginal.values, column.n)
    index_marginal(marginal, column.level_start, column.n_levels, arena)
    column.marginal = marginal
