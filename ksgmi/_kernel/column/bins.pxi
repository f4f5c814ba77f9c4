# What the coarse views of k="auto" know of a column: two scores per row, and nested bins of ranks.
#
# Breaking ties at random would make a column exactly normal, and keep its information. A level's
# scores are the means of that normal z, and of its standardized magnitude, over the level's rows.
# Labels are ranked by their frequency. Gaps score 0, and always have a bin of their own.
#
# Uses: numbers, arena, workers, ranking.

cdef enum:
    SCORE_UNIT = 4096
    QUANTILE_STEPS = 1 << 14
    MOST_HALVINGS = 9
    ROWS_PER_BIN = 4  # at the finest resolution
    XLOGX_UNIT = 1 << 24
    XLOGX_TABLE_SIZE = 4096

cdef double MEAN_MAGNITUDE = sqrt(2 / M_PI)
cdef double MAGNITUDE_DEVIATION = sqrt(1 - 2 / M_PI)
cdef double[QUANTILE_STEPS + 2] DENSITY_AT_QUANTILE
cdef int64_t[XLOGX_TABLE_SIZE] XLOGX


cdef struct Coded:
    int16_t score, magnitude
    int32_t bin


cdef struct Resolution:
    # Bin b joins the finest bins [edges[b], edges[b + 1]).
    Py_ssize_t n_bins
    int32_t* edges
    double* inverse_sizes
    double total_inverse
    int64_t total_xlogx


cdef struct Bins:
    # They fit every column of `n` rows that has these levels by place.
    Py_ssize_t n, n_resolutions
    const int32_t* level
    bint has_gap_level
    Coded* coded  # by place
    Resolution[MOST_HALVINGS + 1] resolutions  # coarsest first
    # In SCORE_UNIT. `slope` regresses the magnitude on the score, and `magnitude_variance` is left.
    double mean_score, mean_magnitude, score_variance, slope, magnitude_variance, excess_kurtosis


cdef void tabulate_for_bins() noexcept nogil:
    """Fill the tables of densities and of x log x, once at import. O(table)."""
    cdef Py_ssize_t step
    cdef double z
    for step in range(1, QUANTILE_STEPS // 2 + 1):
        z = ndtri(<double>step / QUANTILE_STEPS)
        DENSITY_AT_QUANTILE[step] = exp(-z * z / 2) * MEAN_MAGNITUDE / 2
        DENSITY_AT_QUANTILE[QUANTILE_STEPS - step] = DENSITY_AT_QUANTILE[step]
    for step in range(1, XLOGX_TABLE_SIZE):
        XLOGX[step] = <int64_t>(step * log(step) * XLOGX_UNIT)


cdef inline int64_t xlogx(Py_ssize_t count) noexcept nogil:
    """As an integer, so that sums do not depend on which column comes first."""
    return XLOGX[count] if count < XLOGX_TABLE_SIZE else <int64_t>(count * log(count) * XLOGX_UNIT)


cdef inline double density_at(double share) noexcept nogil:
    """The normal density at a quantile, which is minus the integral of z up to there."""
    cdef double position = share * QUANTILE_STEPS
    cdef Py_ssize_t step = <Py_ssize_t>position
    return DENSITY_AT_QUANTILE[step] + (position - step) * (
        DENSITY_AT_QUANTILE[step + 1] - DENSITY_AT_QUANTILE[step]
    )


cdef inline int16_t to_score(double value) noexcept nogil:
    return <int16_t>(value * SCORE_UNIT + copysign(0.5, value))


cdef inline bint fits(const Bins* bins, const Column* column) noexcept nogil:
    """Whether some bins, which may be NULL, describe a column's places."""
    return (
        bins != NULL and bins.n == column.n and bins.level == column.level
        and bins.has_gap_level == column.has_gap_level
    )


cdef const Bins* new_bins(const Column* column, Arena* arena, Worker* worker) noexcept nogil:
    """Describe a complete column of two or more levels, or return NULL on failure. O(n)."""
    cdef Py_ssize_t n = column.n, depth = 1
    while depth < MOST_HALVINGS and ROWS_PER_BIN << depth + 1 <= n:
        depth += 1
    cdef Bins* bins = <Bins*>allocate(arena, 1, sizeof(Bins))
    cdef Coded* coded = <Coded*>allocate(arena, n, sizeof(Coded))
    cdef int32_t[(1 << MOST_HALVINGS) + 2] codes, starts
    cdef const uint64_t* order = order_by_frequency(column, &worker.scratch)
    if stopped(worker, 5.0 * n):
        return NULL
    bins.n, bins.level, bins.coded, bins.n_resolutions = n, column.level, coded, 0
    bins.has_gap_level = column.has_gap_level
    cdef Py_ssize_t n_bins = code_levels(bins, column, order, depth, codes, starts), shift
    for shift in range(depth, -1, -1):
        add_resolution(bins, codes, starts, n_bins, shift, arena)
    return NULL if failed(arena) else bins


cdef const uint64_t* order_by_frequency(const Column* column, Arena* arena) noexcept nogil:
    """A label's classes by size, each with its first row in the low half; NULL for numbers.

    Classes of one size are in a random order: that of their rows would follow a sorted target.
    """
    if not column.is_label or not column.level:
        return NULL
    cdef uint64_t* keys = <uint64_t*>allocate(arena, column.n_levels, sizeof(uint64_t))
    cdef Py_ssize_t level
    cdef uint64_t row, size
    if keys:
        for level in range(column.n_levels):
            row = column.order[column.level_start[level]]
            size = min(level_size(column, level), 0xFFFF)
            keys[level] = size << 48 | scramble(row + 1) >> 48 << 32 | row
        sort_keys(keys, column.n_levels, NULL)
    return keys


cdef Py_ssize_t code_levels(
    Bins* bins, const Column* column, const uint64_t* order, Py_ssize_t depth, int32_t* codes,
    int32_t* starts,
) noexcept nogil:
    """Write each place's scores and finest bin, and their moments. Return the number of bins.

    A bin's code is which of 2**depth equal shares of the rows holds the middle of its levels.
    """
    cdef Py_ssize_t n = column.n, n_ranked = n, n_bins = 0, end = 0
    cdef Py_ssize_t index, level, size, first, place
    if column.has_gap_level and not order:
        n_ranked -= level_size(column, column.n_levels - 1)
    cdef double per_row = 1.0 / n_ranked, density = 0, magnitudes = 0, last_density, last_magnitudes
    cdef double total = 0, squares = 0, fourths = 0, products = 0, magnitude_total = 0
    cdef double magnitude_squares = 0, per_share, score
    cdef Coded entry
    cdef int32_t code
    for index in range(column.n_levels):
        level = column.level[column.rank[<uint32_t>order[index]]] if order else index
        size = level_size(column, level)
        end += size
        entry.score = entry.magnitude = 0
        code = 1 << depth
        if end <= n_ranked:
            last_density, last_magnitudes, density = density, magnitudes, density_at(end * per_row)
            magnitudes = density if 2 * end <= n_ranked else MEAN_MAGNITUDE - density
            per_share = <double>n_ranked / size
            entry.score = to_score((last_density - density) * per_share)
            entry.magnitude = to_score(
                ((magnitudes - last_magnitudes) * per_share - MEAN_MAGNITUDE) / MAGNITUDE_DEVIATION
            )
            code = <int32_t>((end - size / 2.0) * per_row * (1 << depth))
        if not n_bins or code != codes[n_bins - 1]:
            codes[n_bins], starts[n_bins] = code, end - size
            n_bins += 1
        entry.bin, score = n_bins - 1, entry.score
        first = column.level_start[level] if column.level else level
        for place in range(first, first + size):
            bins.coded[place] = entry
        total += size * score
        squares += size * score * score
        fourths += size * score * score * score * score
        products += size * score * entry.magnitude
        magnitude_total += <double>size * entry.magnitude
        magnitude_squares += <double>size * entry.magnitude * entry.magnitude
    starts[n_bins] = n

    bins.mean_score, bins.mean_magnitude = total / n, magnitude_total / n
    # Beside gaps, a single value has no variance.
    bins.score_variance = max(squares / n - bins.mean_score * bins.mean_score, 1.0)
    bins.slope = (products / n - bins.mean_score * bins.mean_magnitude) / bins.score_variance
    bins.magnitude_variance = (
        magnitude_squares / n - bins.mean_magnitude * bins.mean_magnitude
        - bins.slope * bins.slope * bins.score_variance
    )
    bins.excess_kurtosis = max(fourths / n / (bins.score_variance * bins.score_variance) - 3, 0.0)
    return n_bins


cdef void add_resolution(
    Bins* bins, const int32_t* codes, const int32_t* starts, Py_ssize_t n_finest, Py_ssize_t shift,
    Arena* arena,
) noexcept nogil:
    """Join the bins whose codes agree above `shift` bits, unless that gives no new resolution."""
    cdef Resolution* resolution = &bins.resolutions[bins.n_resolutions]
    cdef Py_ssize_t n_bins = 1, index, size
    for index in range(1, n_finest):
        n_bins += codes[index] >> shift != codes[index - 1] >> shift
    if n_bins == (bins.resolutions[bins.n_resolutions - 1].n_bins if bins.n_resolutions else 1):
        return
    resolution[0] = Resolution(n_bins, new_ints(arena, n_bins + 1), new_reals(arena, n_bins), 0, 0)
    if failed(arena):
        return
    n_bins, resolution.edges[0] = 0, 0
    for index in range(1, n_finest + 1):
        if index == n_finest or codes[index] >> shift != codes[index - 1] >> shift:
            size = starts[index] - starts[resolution.edges[n_bins]]
            resolution.inverse_sizes[n_bins] = 1.0 / size
            resolution.total_inverse += 1.0 / size
            resolution.total_xlogx += xlogx(size)
            n_bins += 1
            resolution.edges[n_bins] = index
    bins.n_resolutions += 1
