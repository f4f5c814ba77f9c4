# The columns and rows that one estimate rests on.
#
# Uses: numbers, arena, workers, grid, ranking, subsets, dither, scaling, partition, space.

cdef enum:
    JOINT = -1  # in place of a variable: all of them
    # Pairs with gaps differ in their rows. Below this many, grids and bins are kept for the call:
    # 20 MB at most.
    KEPT_ROWS = 1000


cdef struct Parameters:
    Py_ssize_t k, theiler
    int algorithm
    bint euclidean
    Scale scale
    const NormalScores* scores  # of complete columns; may be NULL
    const int32_t* times  # of the table's rows; NULL if they are 0, 1, 2, ...


cdef struct Sample:
    # Columns come in the order of their variables. The condition is variable `n_variables`.
    const Parameters* parameters
    Column* columns
    Py_ssize_t n, n_columns, n_variables
    const int32_t* rows  # their numbers in the table; NULL while none is left out
    const int32_t* times  # only with a Theiler window


cdef inline Py_ssize_t table_row(const Sample* sample, Py_ssize_t row) noexcept nogil:
    """The number in the table of a row of the sample."""
    return sample.rows[row] if sample.rows else row


cdef inline bint belongs(
    const Sample* sample, const Column* column, Py_ssize_t variable
) noexcept nogil:
    return variable == JOINT or column.variable in (variable, sample.n_variables)


cdef Space space_of(
    const Sample* sample, Py_ssize_t variable, const Space* joint, Worker* worker
) noexcept nogil:
    """The space of a variable and the condition, or of all columns for JOINT.

    It borrows the classes of `joint`, if given, when they agree. O(n) for each label column.
    """
    cdef Space space = Space(
        NULL, sample.n, 0, 0, undivided(sample.n), sample.parameters.euclidean,
        sample.parameters.theiler, sample.times,
    )
    cdef const Column* column
    cdef Py_ssize_t index
    space.numbers = <const Column**>allocate(&worker.scratch, sample.n_columns, sizeof(Column*))
    if not space.numbers:
        return space
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        if belongs(sample, column, variable):
            space.numbers[space.n_numbers] = column
            space.n_numbers += not column.is_label
            space.n_labels += column.is_label
    if joint and joint.n_labels == space.n_labels:
        space.classes = joint.classes
        return space
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        if column.is_label and belongs(sample, column, variable):
            refine(&space.classes, column, &worker.scratch, worker)
    return space


cdef void keep_rows(Sample* sample, int32_t* keep, Worker* worker) noexcept nogil:
    """Leave out the rows whose flag is 0. The flags are overwritten."""
    cdef int32_t* rows = new_ints(&worker.scratch, sample.n + 1)
    cdef Py_ssize_t n = 0, row, index
    cdef bint kept
    cdef Column* column
    if not rows:
        return
    for row in range(sample.n):
        kept = keep[row]
        rows[n] = row
        keep[row] = (n + 1) * kept - 1
        n += kept
    if n == sample.n:
        return
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        if failed(&worker.scratch):
            return
        filter_rows(column, keep, n, worker)
    if sample.rows:
        for row in range(n):
            rows[row] = sample.rows[rows[row]]
    sample.n, sample.rows = n, rows


cdef int32_t* new_flags(Arena* arena, Py_ssize_t n) noexcept nogil:
    cdef int32_t* flags = new_ints(arena, n)
    cdef Py_ssize_t row
    if flags:
        for row in range(n):
            flags[row] = True
    return flags


cdef void drop_incomplete_rows(Sample* sample, Worker* worker) noexcept nogil:
    cdef int32_t* keep = NULL
    cdef const Column* column
    cdef Py_ssize_t index, place
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        for place in range(column.n, column.n_rows):
            if not keep:
                keep = new_flags(&worker.scratch, sample.n)
                if not keep:
                    return
            keep[column.order[place]] = False
    if keep:
        keep_rows(sample, keep, worker)


cdef bint may_have_lone_rows(const Sample* sample, Py_ssize_t variable) noexcept nogil:
    cdef Py_ssize_t index, n_labels = 0
    cdef const Column* column
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        if column.is_label and belongs(sample, column, variable):
            n_labels += 1
            if n_labels > 1 or column.smallest_level == 1:
                return True
    return False


cdef void drop_lone_rows(
    Sample* sample, Py_ssize_t first_variable, Py_ssize_t end_variable, Worker* worker
) noexcept nogil:
    """Leave out each row that is alone in its class, in the space of any of some variables."""
    cdef int32_t* keep = NULL
    cdef Py_ssize_t variable, row
    cdef Space space
    for variable in range(first_variable, end_variable):
        if may_have_lone_rows(sample, variable):
            space = space_of(sample, variable, NULL, worker)
            if not keep:
                keep = new_flags(&worker.scratch, sample.n)
            if failed(&worker.scratch):
                return
            for row in range(sample.n):
                keep[row] &= space.classes.size[space.classes.group[row]] > 1
    if keep:
        keep_rows(sample, keep, worker)


cdef bint pool_rare_labels(Sample* sample, Worker* worker) noexcept nogil:
    """Pool each variable's labels that are seen once. Return False if a column has no others."""
    cdef Py_ssize_t index
    cdef Column* column
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        if column.is_label and column.variable < sample.n_variables and column.smallest_level == 1:
            if not column.level or failed(&worker.scratch):
                return False
            pool_single_rows(column, worker)
    return True


cdef void drop_constant_columns(Sample* sample) noexcept nogil:
    """Also drop the variables that are left empty, and number the rest anew."""
    cdef Py_ssize_t index, n_columns = 0, n_variables = 0, previous = -1
    cdef Column column
    for index in range(sample.n_columns):
        column = sample.columns[index]
        if column.n_levels > 1:
            n_variables += previous != column.variable < sample.n_variables
            previous = column.variable
            column.variable = n_variables - (previous < sample.n_variables)
            sample.columns[n_columns] = column
            n_columns += 1
    sample.n_columns, sample.n_variables = n_columns, n_variables


cdef const NormalScores* known_scores(const Sample* sample, Worker* worker) noexcept nogil:
    """The table's normal scores or those computed last, if they are for as many rows."""
    cdef const NormalScores* scores = sample.parameters.scores
    if not scores or scores.marginal.n != sample.n:
        scores = <const NormalScores*>worker.cached_scores
    return scores if scores and scores.marginal.n == sample.n else NULL


cdef const NormalScores* scores_for(const Sample* sample, Worker* worker) noexcept nogil:
    cdef const NormalScores* scores = known_scores(sample, worker)
    if not scores:
        worker.cache.top = Mark(NULL, 0)
        worker.cached_scores = scores = new_normal_scores(sample.n, &worker.cache, worker)
    return scores


cdef const Grid* grid_for(const Sample* sample, Worker* worker) noexcept nogil:
    """The grid for a sample's rows, or NULL if there are too many. O(n), or O(1) if it is known."""
    cdef const NormalScores* scores = known_scores(sample, worker)
    if scores:
        return scores.grid
    cdef const void** kept = keeping_place(&worker.small_grids, sample.n, worker)
    if not kept:
        return new_grid(sample.n, NULL, &worker.scratch)
    if not kept[0]:
        kept[0] = new_grid(sample.n, NULL, &worker.store)
    return <const Grid*>kept[0]


cdef const void** keeping_place(const void*** by_rows, Py_ssize_t n, Worker* worker) noexcept nogil:
    """The entry for n rows in one of a worker's lists, or NULL if n is too large to keep. O(1)."""
    if n >= KEPT_ROWS:
        return NULL
    if not by_rows[0]:
        by_rows[0] = <const void**>allocate(&worker.store, KEPT_ROWS, sizeof(void*))
        if not by_rows[0]:
            return NULL
        memset(by_rows[0], 0, KEPT_ROWS * sizeof(void*))
    return by_rows[0] + n


cdef bint scale_columns(Sample* sample, Worker* worker) noexcept nogil:
    """Give every column of numbers a marginal, and tell whether that worked. O(n) for each."""
    cdef Py_ssize_t index
    cdef Column* column
    cdef const NormalScores* scores
    cdef Scale scale = sample.parameters.scale
    cdef bint is_mostly_distinct
    for index in range(sample.n_columns):
        column = &sample.columns[index]
        if failed(&worker.scratch) or not needs_scaling(column):
            continue
        is_mostly_distinct = scale == NORMAL and 4 * column.n_levels > 3 * sample.n
        scores = scores_for(sample, worker) if is_mostly_distinct else NULL
        if not shares_scores(column, scale):
            scale_column(column, scale, scores, &worker.scratch, worker)
        elif scores:
            column.marginal = scores.marginal
    return not failed(&worker.scratch)


cdef void gather_times(Sample* sample, Arena* arena) noexcept nogil:
    cdef const int32_t* table_times = sample.parameters.times
    cdef int32_t* times = new_ints(arena, sample.n)
    cdef Py_ssize_t row
    if times:
        for row in range(sample.n):
            times[row] = table_row(sample, row)
        if table_times:
            gather(table_times, times, sample.n, times)
    sample.times = times


cdef bint reduce_sample(Sample* sample, bint pools_labels, Worker* worker) noexcept nogil:
    """Reduce a sample to its usable rows and columns, and tell whether enough rows are left.

    Rows that are alone in the condition's class go. So do those alone in a variable's, unless
    `pools_labels`. O(n) for each column if any row goes, and otherwise O(1).
    """
    cdef Py_ssize_t condition = sample.n_variables, index
    drop_incomplete_rows(sample, worker)
    if not failed(&worker.scratch) and sample.n > sample.parameters.k:
        if pools_labels:
            drop_lone_rows(sample, condition, condition + 1, worker)
        else:
            drop_lone_rows(sample, 0, condition, worker)
    if failed(&worker.scratch) or sample.n <= sample.parameters.k:
        return False
    if pools_labels and not pool_rare_labels(sample, worker) or failed(&worker.scratch):
        return False
    drop_constant_columns(sample)
    for index in range(sample.n_columns):
        shuffle_ties(&sample.columns[index], &worker.scratch, worker)
    if sample.parameters.theiler:
        gather_times(sample, &worker.scratch)
    return not failed(&worker.scratch)


cdef void jitter_if_wide(Sample* sample, Arena* arena) noexcept nogil:
    """Jitter the columns if there are so many that their equal distances would matter. O(d n).

    Normal scores are the same values in every column. Distances then often tie with the radius,
    which adds about 2 d / n² nats. The jitter starts where that passes 0.01.
    """
    cdef Py_ssize_t index
    if 200 * (sample.n_columns - 4) > sample.n * sample.n:
        for index in range(sample.n_columns):
            if sample.columns[index].marginal and not failed(arena):
                jitter_column(&sample.columns[index], arena)
