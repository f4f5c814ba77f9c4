# From the caller's memory to columns that are ranked and, where they are complete, scaled.
#
# Uses: arena, workers, ranking, scaling.

cdef enum:
    ROWS_PER_READ = 32
    COLUMNS_PER_READ = 8  # a cache line of doubles
    MOST_ROWS_TO_SHARE_READS = 1 << 17


cdef struct Source:
    # A column of float64 or float32 in the caller's memory. The stride is in bytes.
    const char* data
    Py_ssize_t stride
    bint is_float32


cdef struct Preparation:
    Column* columns  # with `n_rows` and `is_label` set
    const Source* sources
    Py_ssize_t n_columns, per_step
    Scale scale
    const NormalScores* known


cdef void prepare_columns(
    Column* columns, const Source* sources, Py_ssize_t n_columns, Scale scale,
    const NormalScores* known, Worker* worker,
) noexcept nogil:
    """Rank columns from the caller's memory, and scale those that are complete.

    `n_rows` and `is_label` must be set, and the rest zero. `known` is as for `write_scaled`. The
    results are in the stores of the worker and its team. O(n log n) for each column.
    """
    cdef Py_ssize_t n_rows = columns[0].n_rows, per_step = 1
    if n_rows <= MOST_ROWS_TO_SHARE_READS and not is_contiguous(sources[0]):
        per_step = min(<Py_ssize_t>COLUMNS_PER_READ, max(n_columns // (2 * worker.n_threads), 1))
    cdef Preparation preparation = Preparation(columns, sources, n_columns, per_step, scale, known)
    parallel_for(
        prepare_some, &preparation, (n_columns + per_step - 1) // per_step,
        8.0 * n_rows * per_step, worker,
    )


cdef void prepare_some(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    cdef const Preparation* preparation = <const Preparation*>context
    cdef Py_ssize_t first = step * preparation.per_step, n_rows = preparation.columns[0].n_rows
    cdef Py_ssize_t count = min(preparation.per_step, preparation.n_columns - first), index
    cdef const Source* sources = preparation.sources + first
    cdef double* values = <double*>sources[0].data
    if count > 1 or not is_contiguous(sources[0]):
        values = new_reals(&worker.scratch, count * n_rows)
        if not values:
            return
        read_sources(sources, count, n_rows, values)
    cdef Mark mark = worker.scratch.top
    for index in range(count):
        prepare_column(
            &preparation.columns[first + index], values + index * n_rows, preparation, worker
        )
        worker.scratch.top = mark


cdef void prepare_column(
    Column* column, const double* values, const Preparation* preparation, Worker* worker
) noexcept nogil:
    cdef Scale scale = preparation.scale
    rank_column(column, values, scale != NORMAL and not column.is_label, worker)
    if failed(&worker.scratch) or is_unscalable(column):
        return
    if column.n == column.n_rows and needs_scaling(column) and not shares_scores(column, scale):
        scale_column(column, scale, preparation.known, &worker.store, worker)


cdef inline bint is_contiguous(Source source) noexcept nogil:
    return source.stride == sizeof(double) and not source.is_float32


cdef void read_sources(
    const Source* sources, Py_ssize_t count, Py_ssize_t n_rows, double* values
) noexcept nogil:
    """Copy columns a few rows at a time, so that those of one C-ordered table share its reads."""
    cdef Py_ssize_t first = 0, end, index, row
    cdef Source source
    while first < n_rows:
        end = min(first + ROWS_PER_READ, n_rows)
        for index in range(count):
            source = sources[index]
            for row in range(first, end):
                values[index * n_rows + row] = (
                    (<const float*>(source.data + row * source.stride))[0] if source.is_float32
                    else (<const double*>(source.data + row * source.stride))[0]
                )
        first = end


cdef inline double level_value(
    const Column* column, Source source, Py_ssize_t level
) noexcept nogil:
    """The unscaled value of a level of a column with ties."""
    cdef const char* cell = source.data + column.order[column.level_start[level]] * source.stride
    return (<const float*>cell)[0] if source.is_float32 else (<const double*>cell)[0]


cdef bint is_far_out(const Column* column, Source source, Py_ssize_t end) noexcept nogil:
    """Whether a gap wider than the range of the other levels parts the first or last from them.

    The gap may come after the next level, as where 98 and 99 are both codes. O(1).
    """
    cdef Py_ssize_t step = 1 if end == 0 else -1, depth
    cdef double opposite = level_value(column, source, column.n_levels - 1 - end), outer, inner
    for depth in range(min(2, column.n_levels - 2)):
        outer = level_value(column, source, end + step * depth)
        inner = level_value(column, source, end + step * (depth + 1))
        if abs(outer - inner) > abs(inner - opposite):
            return True
    return False
