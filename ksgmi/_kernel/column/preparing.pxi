# From the caller's memory to columns that are ranked and, where they are complete, scaled.
#
# Uses: arena, workers, ranking, subsets, dither, scaling.

cdef enum:
    ROWS_PER_READ = 32
    COLUMNS_PER_READ = 8  # a cache line of doubles
    MOST_ROWS_TO_SHARE_READS = 1 << 17


cdef struct Source:
    # A column of float64 or float32 in the caller's memory. The stride is in bytes.
    const char* data
    Py_ssize_t stride
    bint is_float32, gaps_are_values


cdef struct Preparation:
    Column* columns  # with `n_rows` and `is_label` set
    const Source* sources
    Py_ssize_t n_columns, per_step
    Scale scale
    const NormalScores* known


cdef struct Selection:
    Column* columns
    const int32_t* rows
    Py_ssize_t n_rows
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
        prepare_column(first + index, values + index * n_rows, preparation, worker)
        worker.scratch.top = mark


cdef void prepare_column(
    Py_ssize_t index, const double* values, const Preparation* preparation, Worker* worker
) noexcept nogil:
    cdef Column* column = &preparation.columns[index]
    rank_column(column, values, preparation.scale != NORMAL and not column.is_label, worker)
    if preparation.sources[index].gaps_are_values and not failed(&worker.scratch):
        add_gap_level(column, worker)
    scale_if_complete(column, preparation.scale, preparation.known, worker)


cdef void scale_if_complete(
    Column* column, Scale scale, const NormalScores* known, Worker* worker
) noexcept nogil:
    """A column with gaps has other rows in each estimate, and is scaled there."""
    if failed(&worker.scratch) or is_unscalable(column):
        return
    if column.n == column.n_rows and needs_scaling(column) and not shares_scores(column, scale):
        shuffle_ties(column, &worker.store, worker)
        if not failed(&worker.store):
            scale_column(column, scale, known, &worker.store, worker)


cdef void take_columns(
    Column* columns, Py_ssize_t n_columns, const int32_t* rows, Py_ssize_t n_rows, Scale scale,
    const NormalScores* known, Worker* worker,
) noexcept nogil:
    """Replace prepared columns by what `prepare_columns` would make of some of their rows.

    O(rows + levels) for each column.
    """
    cdef Selection selection = Selection(columns, rows, n_rows, scale, known)
    parallel_for(take_column, &selection, n_columns, 8.0 * n_rows, worker)


cdef void take_column(void* context, Py_ssize_t index, Worker* worker) noexcept nogil:
    cdef const Selection* selection = <const Selection*>context
    cdef Column* column = &selection.columns[index]
    cdef Column old = column[0]
    take_rows(column, selection.rows, selection.n_rows, &worker.store, worker)
    if old.has_gap_level and not column.has_gap_level:
        if old.rank[selection.rows[0]] >= count_values(&old):  # only gaps are left
            column.n = 0
            mark_tie_free(column)
    scale_if_complete(column, selection.scale, selection.known, worker)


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
    cdef Py_ssize_t last = column.n_levels - column.has_gap_level - 1
    cdef double opposite = level_value(column, source, last - end), outer, inner
    for depth in range(min(2, last - 1)):
        outer = level_value(column, source, end + step * depth)
        inner = level_value(column, source, end + step * (depth + 1))
        if abs(outer - inner) > abs(inner - opposite):
            return True
    return False
