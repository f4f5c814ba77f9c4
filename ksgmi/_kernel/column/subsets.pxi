# The order of any choice of a column's rows, without sorting again.
#
# Uses: numbers, arena, workers, ranking.

cdef void take_rows(
    Column* column, const int32_t* rows, Py_ssize_t n_rows, Arena* arena, Worker* worker
) noexcept nogil:
    """Replace a column by the listed rows, ranked as if they had been passed alone.

    Rows may repeat and come in any order. The result is unscaled and allocated from `arena`.
    O(rows + levels).
    """
    cdef Column old = column[0]
    cdef Py_ssize_t row, level, place
    cdef int32_t* next_place = new_ints(&worker.scratch, old.n_levels + 2)
    cdef int32_t* level_by_place = new_ints(&worker.scratch, n_rows)
    if not reallocate(column, n_rows, arena):
        return
    memset(next_place, 0, (old.n_levels + 2) * sizeof(int32_t))
    for row in range(n_rows):
        if stopped_at(worker, row):
            return
        column.rank[row] = level_at(&old, old.rank[rows[row]])
        next_place[column.rank[row] + 1] += 1
    cdef Py_ssize_t n_value_levels = old.n_levels - old.has_gap_level
    column.has_minus_infinity &= next_place[1] > 0
    column.has_plus_infinity &= next_place[n_value_levels] > 0
    column.has_gap_level &= 0 < next_place[old.n_levels] < n_rows
    for level in range(old.n_levels):
        next_place[level + 1] += next_place[level]
    column.n = next_place[old.n_levels]
    for row in range(n_rows):
        if stopped_at(worker, row):
            return
        level = column.rank[row]
        place = next_place[level]
        next_place[level] += 1
        column.order[place], column.rank[row], level_by_place[place] = row, place, level
    if old.raw:
        for place in range(column.n):
            if stopped_at(worker, place):
                return
            column.raw[place] = old.raw[old.rank[rows[column.order[place]]]]
    find_ties(column, <const int32_t*>level_by_place, arena)


cdef void filter_rows(
    Column* column, const int32_t* new_number, Py_ssize_t n_rows, Worker* worker
) noexcept nogil:
    """A faster `take_rows` for ascending rows, none of them missing, into scratch memory.

    `new_number` has each old row's new number, or -1 to leave it out. O(old rows).
    """
    cdef Arena* arena = &worker.scratch
    cdef Column old = column[0]
    cdef const int32_t* old_order = old.stable_order if old.stable_order else old.order
    cdef int32_t* levels = new_ints(arena, n_rows + 1) if old.level else NULL
    cdef Py_ssize_t segment, place, kept = 0
    cdef int32_t row
    if not reallocate(column, n_rows, arena):
        return
    cdef int32_t* order = column.order
    cdef int32_t* rank = column.rank
    cdef double* raw = column.raw
    for segment in range(count_segments(old.n)):
        if stopped(worker, 5.0 * SEGMENT):
            return
        for place in range(segment * SEGMENT, min((segment + 1) * SEGMENT, old.n)):
            row = new_number[old_order[place]]
            order[kept], rank[row] = row, kept
            if levels:
                levels[kept] = old.level[place]
            if raw:
                raw[kept] = old.raw[place]
            kept += row >= 0
    if levels and n_rows:
        column.has_gap_level &= levels[n_rows - 1] == old.n_levels - 1
        find_ties(column, <const int32_t*>levels, arena)
    else:
        column.has_gap_level = old.has_gap_level and new_number[old_order[old.n - 1]] >= 0
        mark_tie_free(column)


cdef bint reallocate(Column* column, Py_ssize_t n_rows, Arena* arena) noexcept nogil:
    # The spare items take the writes of `filter_rows` for rows that it leaves out.
    column.n_rows = column.n = n_rows
    column.order = new_ints(arena, n_rows + 1)
    column.rank = new_ints(arena, n_rows + 1)
    column.raw = new_reals(arena, n_rows + 1) if column.raw else NULL
    column.marginal, column.is_evenly_spaced = NULL, False
    if failed(arena):
        return False
    column.rank += 1
    return True


cdef void pool_single_rows(Column* column, Worker* worker) noexcept nogil:
    """Join the levels of one row each into a last level, in a complete column of labels. O(n)."""
    cdef Column old = column[0]
    cdef Py_ssize_t n = old.n, row, place, level, end = 0, n_single = 0
    for level in range(old.n_levels):
        n_single += level_size(&old, level) == 1
    if n_single < 2:
        return
    cdef int32_t* levels = new_ints(&worker.scratch, n)
    if not reallocate(column, n, &worker.scratch):
        return
    for place in range(n):
        level = level_at(&old, place)
        if level_size(&old, level) > 1:
            column.order[end], levels[end] = old.order[place], level
            end += 1
    for row in range(n):
        if stopped_at(worker, row):
            return
        if level_size(&old, level_at(&old, old.rank[row])) == 1:
            column.order[end], levels[end] = row, old.n_levels
            end += 1
    column.has_gap_level = False
    invert(column.order, column.rank, n, worker)
    find_ties(column, <const int32_t*>levels, &worker.scratch)


cdef void shuffle_rows(Column* column, uint64_t seed, Worker* worker) noexcept nogil:
    """Permute the rows of a complete column, alike for all columns given one seed. O(n)."""
    cdef Py_ssize_t n = column.n, row, other
    cdef int32_t* order = new_ints(&worker.scratch, n)
    cdef int32_t* rank = new_ints(&worker.scratch, n)
    cdef const int32_t* old_rank = column.rank
    if failed(&worker.scratch):
        return
    seed = scramble(seed)
    for row in range(n):
        order[row] = random_below(random_bits(seed, row) >> 32, row + 1)
    for row in range(n):
        other = order[row]
        rank[row] = rank[other]
        rank[other] = old_rank[row]
    invert(rank, order, n, worker)
    column.order, column.rank = order, rank
