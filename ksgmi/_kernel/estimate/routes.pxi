# Which route a pair of columns takes. All of them give the terms that `compute_terms` would.
#
# Uses: numbers, workers, grid, ranking, scaling, sample, pair_grid, pair, pair_sparse.

cdef enum:
    # Ties are fine if at most one in FINE_TIES of any two rows shares a level, and hardly more of
    # the rows that are adjacent in the other column: 1.5 times that, plus one in EXCESS_TIES.
    FINE_TIES = 16
    EXCESS_TIES = 64
    MOST_SAMPLED = 512


cdef bint is_pair(const Sample* sample) noexcept nogil:
    """Whether a sample is its first column against its last, and at most copies of those.

    O(columns), or O(n) for each copy.
    """
    cdef const Column* first = &sample.columns[0]
    cdef const Column* last = &sample.columns[sample.n_columns - 1]
    cdef const Column* original
    cdef Py_ssize_t index
    if sample.times or sample.n_variables != 2 or last.variable != 1:
        return False
    for index in range(1, sample.n_columns - 1):
        original = last if sample.columns[index].variable else first
        if (
            sample.parameters.scale != NORMAL or sample.parameters.euclidean or original.is_label
            or not have_same_ranks(&sample.columns[index], original)
        ):
            return False
    return True


cdef void break_fine_ties(Sample* sample) noexcept nogil:
    """Take the shuffled order of a pair's ties for their ranks, if the ties are fine. O(1).

    Breaking ties at random keeps the information, and lets the columns share the plain normal
    scores. Counting equal rows is less noisy where the pair has fewer cells than rows, and less
    biased where one column often tells the other's exact value.
    """
    cdef Column* x = &sample.columns[0]
    cdef Column* y = &sample.columns[1]
    cdef Py_ssize_t k = sample.parameters.k, index
    if sample.parameters.scale != NORMAL or x.is_label or y.is_label or have_same_ranks(x, y):
        return
    if x.n_levels * y.n_levels >= sample.n and has_fine_ties(x, y, k) and has_fine_ties(y, x, k):
        for index in range(2):
            if not shares_scores(&sample.columns[index], NORMAL):
                mark_tie_free(&sample.columns[index])
                sample.columns[index].marginal, sample.columns[index].has_gap_level = NULL, False


cdef bint has_fine_ties(const Column* column, const Column* other, Py_ssize_t k) noexcept nogil:
    if column.largest_level <= k:
        return True
    if FINE_TIES * column.tie_chance > 1:
        return False
    cdef Py_ssize_t count = min(column.n // 4, <Py_ssize_t>MOST_SAMPLED), n_shared = 0, item
    cdef double stride = <double>column.n / count
    cdef const int32_t* rows
    for item in range(count):
        rows = other.order + <Py_ssize_t>((item + 0.25) * stride)
        n_shared += column.level[column.rank[rows[0]]] == column.level[column.rank[rows[1]]]
    return n_shared <= count * (1.5 * column.tie_chance + 1.0 / EXCESS_TIES)


cdef bint have_same_ranks(const Column* x, const Column* y) noexcept nogil:
    return (
        x.n_levels == y.n_levels and x.tie_seed == y.tie_seed and x.is_label == y.is_label
        and x.has_gap_level == y.has_gap_level
        and (x.order == y.order or not memcmp(x.order, y.order, x.n * sizeof(int32_t)))
    )


cdef bint tally_two_columns(Sample* sample, Tally* tally, Worker* worker) noexcept nogil:
    """Add the terms of a sample of two columns to an empty tally. About O(n k) at most.

    Return False, adding nothing, if the pair has labels and needs `compute_terms`.
    """
    cdef const Parameters* parameters = sample.parameters
    cdef const Column* x = &sample.columns[0]
    cdef const Column* y = &sample.columns[1]
    cdef Py_ssize_t k = parameters.k
    cdef bint has_labels = x.is_label or y.is_label
    cdef const Grid* grid
    if parameters.scale == NORMAL and parameters.algorithm == 1 and not has_labels:
        # With an even k, the middle row's last two neighbours may be equally far.
        if k % 2 and have_same_ranks(x, y):
            tally_identical(x, k, tally)
            return True
        if shares_scores(x, NORMAL) and shares_scores(y, NORMAL):
            grid = grid_for(sample, worker)
            if grid and tally_on_grid(x, y, grid, k, tally, worker):
                return True
    if not scale_columns(sample, worker):
        return True
    if x.is_label > y.is_label or x.is_label == y.is_label and x.largest_level < y.largest_level:
        x, y = y, x
    if suits_sparse(x, y, parameters) and tally_sparse(x, y, k, tally, worker):
        return True
    if not has_labels:
        tally_pair(x, y, k, parameters.algorithm, tally, worker)
    return not has_labels


cdef void tally_identical(const Column* column, Py_ssize_t k, Tally* tally) noexcept nogil:
    """A column against itself: both counts are k, or the number of equal rows if that is more."""
    cdef Py_ssize_t level, size
    cdef int64_t psi_n = psi(column.n)
    for level in range(column.n_levels):
        size = level_size(column, level)
        add_equal_terms(tally, psi_n - psi(max(size, k)), size)
