# The views of k="auto" on a pair of columns, from one pass over the rows:
#
#     monotone   the correlation of the scores
#     smooth     the three other correlations among scores and magnitudes
#     profiles   the share of one column's variance that lies between the bins of the other
#     grids      the G statistic of a table of bins, for each pair of resolutions
#     fine       the nearest-neighbour estimate
#
# Uses: numbers, arena, workers, ranking, bins, sample, evidence.

cdef enum:
    ROWS_PER_CELL = 4
    MOST_CELLS = 4096

# The standard deviation of a nearest-neighbour estimate under independence, times sqrt(k n).
cdef double NEIGHBOUR_NOISE = 1.23


cdef struct Axis:
    const Bins* bins
    const int32_t* rank
    Py_ssize_t grid_resolution
    int32_t* cell_offset  # by finest bin
    int64_t* totals  # of the other column's scores, by finest bin


cdef struct CrossTable:
    Axis x, y
    int64_t[4] products  # of x's score or magnitude with y's
    int32_t* cells  # of the finest grid, behind a row and a column of zeros


cdef Combined combine_views(
    const Sample* sample, const Bins** known, double steps, Worker* worker
) noexcept nogil:
    """Score two columns by all but the fine view, if `steps` rows are worth one. O(n).

    `known` has two entries: NULL, or bins that may still fit the column.
    """
    cdef Combined combined = Combined(1, NAN, 0)
    cdef const Column* x = &sample.columns[0]
    cdef const Column* y = &sample.columns[1]
    cdef CrossTable table
    if not (
        start_axis(&table.x, x, bins_for(x, known[0], NULL, worker), &worker.scratch)
        and start_axis(&table.y, y, bins_for(y, known[1], table.x.bins, worker), &worker.scratch)
        and plan_grid(&table, &worker.scratch)
    ):
        return combined
    count_rows(&table, worker)
    if failed(&worker.scratch):
        return combined
    cdef double n = max(sample.n / steps - 1, 1.0)
    combined = correlation_views(&table, n)
    cdef double penalty = log(table.x.bins.n_resolutions + table.y.bins.n_resolutions) - 1
    add_profiles(&combined, &table.x, table.y.bins, max(penalty, 0.0))
    add_profiles(&combined, &table.y, table.x.bins, max(penalty, 0.0))
    add_grids(&combined, &table, steps)
    return combined


cdef const Bins* bins_for(
    const Column* column, const Bins* known, const Bins* partner, Worker* worker
) noexcept nogil:
    """A column's bins. Without ties they depend only on the number of rows, and are shared."""
    if fits(known, column):
        return known
    if column.level or column.has_gap_level:
        return new_bins(column, &worker.scratch, worker)
    if fits(partner, column):
        return partner
    cdef const void** kept = keeping_place(&worker.small_bins, column.n, worker)
    if not kept:
        return new_bins(column, &worker.scratch, worker)
    if not kept[0]:
        kept[0] = new_bins(column, &worker.store, worker)
    return <const Bins*>kept[0]


cdef bint start_axis(
    Axis* axis, const Column* column, const Bins* bins, Arena* arena
) noexcept nogil:
    axis.bins = bins
    if not bins:
        return False
    axis.rank, axis.grid_resolution = column.rank, axis.bins.n_resolutions - 1
    cdef Py_ssize_t n_bins = grid_side(axis)
    axis.cell_offset = new_ints(arena, n_bins)
    axis.totals = <int64_t*>allocate(arena, n_bins + 1, sizeof(int64_t))
    if not failed(arena):
        memset(axis.totals, 0, (n_bins + 1) * sizeof(int64_t))
    return not failed(arena)


cdef inline Py_ssize_t grid_side(const Axis* axis) noexcept nogil:
    return axis.bins.resolutions[axis.grid_resolution].n_bins


cdef bint plan_grid(CrossTable* table, Arena* arena) noexcept nogil:
    """Coarsen the longer side of the finest grid until its cells hold a few rows each."""
    cdef Axis* x = &table.x
    cdef Axis* y = &table.y
    cdef Py_ssize_t most = min(x.bins.n // ROWS_PER_CELL, <Py_ssize_t>MOST_CELLS), x_side, y_side
    while grid_side(x) * grid_side(y) > most and x.grid_resolution + y.grid_resolution:
        x_side = grid_side(x) if x.grid_resolution else 0
        y_side = grid_side(y) if y.grid_resolution else 0
        x.grid_resolution -= x_side >= y_side
        y.grid_resolution -= y_side >= x_side
    cdef Py_ssize_t n_cells = (grid_side(x) + 1) * (grid_side(y) + 1)
    table.cells = new_ints(arena, n_cells)
    if table.cells:
        memset(table.cells, 0, n_cells * sizeof(int32_t))
        write_offsets(x, grid_side(y) + 1)
        write_offsets(y, 1)
    return table.cells != NULL


cdef void write_offsets(Axis* axis, Py_ssize_t stride) noexcept nogil:
    cdef const int32_t* edges = axis.bins.resolutions[axis.grid_resolution].edges
    cdef Py_ssize_t index, finest
    for index in range(grid_side(axis)):
        for finest in range(edges[index], edges[index + 1]):
            axis.cell_offset[finest] = (index + 1) * stride


cdef void count_rows(CrossTable* table, Worker* worker) noexcept nogil:
    cdef Axis x = table.x, y = table.y
    cdef const Coded* x_coded = x.bins.coded
    cdef const Coded* y_coded = y.bins.coded
    cdef int32_t* cells = table.cells
    cdef int64_t scores = 0, x_magnitudes = 0, y_magnitudes = 0, magnitudes = 0
    cdef Py_ssize_t n = x.bins.n, segment, first, count, row
    cdef Coded[SEGMENT] a, b
    cdef int32_t[SEGMENT] cell
    for segment in range(count_segments(n)):
        if stopped(worker, 10.0 * SEGMENT):
            return
        first = segment * SEGMENT
        count = min(<Py_ssize_t>SEGMENT, n - first)
        for row in range(count):
            a[row], b[row] = x_coded[x.rank[first + row]], y_coded[y.rank[first + row]]
        for row in range(count):
            scores += <int32_t>a[row].score * b[row].score
            y_magnitudes += <int32_t>a[row].score * b[row].magnitude
            x_magnitudes += <int32_t>a[row].magnitude * b[row].score
            magnitudes += <int32_t>a[row].magnitude * b[row].magnitude
        for row in range(count):
            cell[row] = x.cell_offset[a[row].bin] + y.cell_offset[b[row].bin]
        # Apart from the look-ups, so that no addition waits for another's address.
        for row in range(count):
            x.totals[a[row].bin + 1] += b[row].score
            y.totals[b[row].bin + 1] += a[row].score
            cells[cell[row]] += 1
    table.products = [scores, y_magnitudes, x_magnitudes, magnitudes]


cdef double fine_noise(const Sample* sample) noexcept nogil:
    """Labels that leave most rows few others in their class are as noisy as k = 1. O(1)."""
    cdef double n_classes = 1
    cdef Py_ssize_t index
    for index in range(2):
        if sample.columns[index].is_label:
            n_classes *= sample.columns[index].n_levels
    cdef double k = sample.parameters.k if 2 * sample.parameters.k * n_classes < sample.n else 1
    return NEIGHBOUR_NOISE / sqrt(k * max(sample.n - 1, 1))


cdef inline double squared_correlation(
    double covariance, double x_variance, double y_variance
) noexcept nogil:
    """The larger share of a normal's variance that the other column's scores explain.

    Dividing by both variances would make two rare values look certain after one coincidence.
    """
    cdef double variance = min(x_variance, y_variance)
    return covariance * covariance / (variance * SCORE_UNIT * SCORE_UNIT) if variance > 0 else 0


cdef inline double usable_magnitude(const Bins* bins) noexcept nogil:
    """Two values have no magnitude beside their score, but for rounding."""
    return bins.magnitude_variance if 100 * bins.magnitude_variance > bins.score_variance else 0


cdef Combined correlation_views(const CrossTable* table, double n) noexcept nogil:
    cdef const Bins* x = table.x.bins
    cdef const Bins* y = table.y.bins
    cdef double scores = <double>table.products[0] / x.n - x.mean_score * y.mean_score
    cdef double y_magnitudes = <double>table.products[1] / x.n - x.mean_score * y.mean_magnitude
    cdef double x_magnitudes = <double>table.products[2] / x.n - x.mean_magnitude * y.mean_score
    cdef double magnitudes = (
        <double>table.products[3] / x.n - x.mean_magnitude * y.mean_magnitude
        + x.slope * y.slope * scores - (x.slope * y_magnitudes + y.slope * x_magnitudes)
    )
    cdef double[3] smooth = [
        squared_correlation(y_magnitudes - y.slope * scores, x.score_variance, usable_magnitude(y)),
        squared_correlation(x_magnitudes - x.slope * scores, usable_magnitude(x), y.score_variance),
        squared_correlation(magnitudes, usable_magnitude(x), usable_magnitude(y)),
    ]
    cdef double r_squared = squared_correlation(scores, x.score_variance, y.score_variance)
    cdef Combined combined = monotone_view(n, n * r_squared, r_squared)
    cdef Py_ssize_t view
    for view in range(3):
        add_view(&combined, n * smooth[view], 1, (smooth[view] - 1 / n) / 2, SMOOTH_PENALTY)
    return combined


cdef void add_profiles(
    Combined* combined, const Axis* axis, const Bins* other, double penalty
) noexcept nogil:
    """One analysis of variance of the other column's scores for each resolution of this one."""
    cdef const Bins* bins = axis.bins
    cdef const Resolution* resolution = &bins.resolutions[bins.n_resolutions - 1]
    cdef int64_t* below = axis.totals
    cdef Py_ssize_t index, step
    cdef double n = combined.n, between, total, share, degrees, spread, adjusted
    for index in range(resolution.n_bins):
        below[index + 1] += below[index]
    for step in range(bins.n_resolutions):
        resolution = &bins.resolutions[step]
        between, degrees = 0, resolution.n_bins - 1
        for index in range(resolution.n_bins):
            total = below[resolution.edges[index + 1]] - below[resolution.edges[index]]
            between += total * total * resolution.inverse_sizes[index]
        share = (between / bins.n - other.mean_score * other.mean_score) / other.score_variance
        share = min(share, 1 - 1e-9)
        if share * n > degrees and 2 * degrees < n:
            # Rare values in small bins vary more than a chi-squared (Satterthwaite's correction).
            spread = 1 + other.excess_kurtosis * resolution.total_inverse / (2 * degrees)
            adjusted = (1 - (1 - share) * n / (n - degrees)) * other.score_variance
            add_view(
                combined, -(n - degrees / 2) * log1p(-share) / spread, degrees / spread,
                -log1p(-adjusted / SCORE_UNIT / SCORE_UNIT) / 2, penalty,
            )


cdef void add_grids(Combined* combined, CrossTable* table, double steps) noexcept nogil:
    """Turn the cells into sums over all lower bins, from which any coarser grid is read."""
    cdef const Axis* x = &table.x
    cdef const Axis* y = &table.y
    cdef Py_ssize_t n = x.bins.n, stride = grid_side(y) + 1, row, column, first, second
    cdef int32_t total
    for row in range(1, grid_side(x) + 1):
        total = 0
        for column in range(1, stride):
            total += table.cells[row * stride + column]
            table.cells[row * stride + column] = total + table.cells[(row - 1) * stride + column]

    cdef double penalty = log((x.grid_resolution + 1) * (y.grid_resolution + 1)), g, degrees, bias
    cdef const Resolution* across
    cdef const Resolution* down
    for first in range(x.grid_resolution + 1):
        across = x.bins.resolutions + first
        for second in range(y.grid_resolution + 1):
            down = y.bins.resolutions + second
            g = 2.0 / XLOGX_UNIT / steps * (
                total_over_cells(table, across, down) + xlogx(n)
                - across.total_xlogx - down.total_xlogx
            )
            degrees = (across.n_bins - 1) * (down.n_bins - 1)
            # Williams's correction, up to the most that small expected counts raise G by.
            bias = (n * across.total_inverse - 1) * (n * down.total_inverse - 1) / (6 * degrees * n)
            bias = min(1 + bias, 1.2)
            add_view(combined, g / bias, degrees, (g - degrees * bias) * steps / (2 * n), penalty)


cdef inline int64_t total_over_cells(
    const CrossTable* table, const Resolution* across, const Resolution* down
) noexcept nogil:
    cdef const int32_t* above = table.cells
    cdef const int32_t* below
    cdef const int32_t* column_of = table.y.cell_offset
    cdef Py_ssize_t row, column, end
    cdef int32_t before, through
    cdef int64_t total = 0
    for row in range(across.n_bins):
        below, before = table.cells + table.x.cell_offset[across.edges[row + 1] - 1], 0
        for column in range(down.n_bins):
            end = column_of[down.edges[column + 1] - 1]
            through = below[end] - above[end]
            total += xlogx(through - before)
            before = through
        above = below
    return total
