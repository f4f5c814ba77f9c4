# Normal scores rounded to 32-bit integers. Twice as many fit a register, and one table look-up
# counts the scores below any value. Rounding moves a distance by at most one unit, so a
# comparison that is not within TOLERANCE units of a tie has the same outcome as on the scores.
#
# Uses: numbers, arena, workers.

cdef enum:
    GRID_UNIT = 1 << 26
    GRID_ROWS = 400_000  # beyond this, ambiguous rows cost more than the integers save
    GRID_FAR = 10 * GRID_UNIT  # the scores stay below 5
    GRID_PADDING_Y = 15 * GRID_UNIT
    TOLERANCE = 2


cdef struct Grid:
    # The range is cut into cells of 2**shift units, each with at most one score. A look-up gives
    # the rank of the nearest score above `rank_shift` bits, plus the signed distance from it.
    Py_ssize_t n
    const double* exact
    int32_t* values
    int32_t* cells
    int32_t edge
    int shift, rank_shift


cdef inline int32_t to_grid(double score) noexcept nogil:
    return <int32_t>(score * GRID_UNIT + copysign(0.5, score))


cdef Grid* new_grid(
    const double* scores, Py_ssize_t n, Arena* arena, Worker* worker
) noexcept nogil:
    """The grid of n ascending normal scores, or NULL if there are too many. O(n)."""
    if n > GRID_ROWS:
        return NULL
    cdef int32_t smallest_gap = to_grid(scores[n // 2]) - to_grid(scores[n // 2 - 1])
    cdef int32_t edge = to_grid(scores[n - 1]) + 4 * TOLERANCE
    cdef int shift = 0
    while (2 << shift) + 4 * TOLERANCE <= smallest_gap:
        shift += 1
    cdef Grid* grid = <Grid*>allocate(arena, 1, sizeof(Grid))
    cdef int32_t* values = new_ints(arena, n)
    cdef int32_t* cells = new_ints(arena, (2 * edge >> shift) + 1)
    if failed(arena):
        return NULL
    grid[0] = Grid(n, scores, values, cells, edge, shift, shift + 2)
    parallel_for(fill_cells, grid, count_segments(n), 4.0 * SEGMENT, worker)
    return grid


cdef void fill_cells(void* context, Py_ssize_t segment, Worker* _worker) noexcept nogil:
    cdef Grid grid = (<Grid*>context)[0]
    cdef Py_ssize_t first = segment * SEGMENT, end = min(first + SEGMENT, grid.n), rank
    cdef int32_t cell = 0, position, remote = -(2 << grid.shift)
    if first:
        cell = ((to_grid(grid.exact[first - 1]) + grid.edge + TOLERANCE) >> grid.shift) + 1
    for rank in range(first, end):
        grid.values[rank] = to_grid(grid.exact[rank])
    for rank in range(first, end):
        position = grid.values[rank] + grid.edge
        while cell << grid.shift <= position + TOLERANCE:
            grid.cells[cell] = (rank << grid.rank_shift) + max(
                (cell << grid.shift) - position, remote
            )
            cell += 1
    while end == grid.n and cell << grid.shift <= 2 * grid.edge:
        grid.cells[cell] = (end << grid.rank_shift) + remote
        cell += 1


cdef inline int32_t on_grid(const Grid* grid, int32_t value) noexcept nogil:
    """A value's distance from the low edge of the grid, clipped to both edges."""
    return min(max(value, -grid.edge), grid.edge) + grid.edge


cdef inline int32_t offset_in_cell(const Grid* grid, int32_t value) noexcept nogil:
    """A value's distance from the start of its cell."""
    return on_grid(grid, value) & ((1 << grid.shift) - 1)


cdef inline int32_t look_up(const Grid* grid, int32_t value) noexcept nogil:
    """The rank of a value's nearest score and the distance from it, packed as in a cell."""
    return grid.cells[on_grid(grid, value) >> grid.shift] + offset_in_cell(grid, value)


cdef inline int32_t nearest_rank(const Grid* grid, int32_t found) noexcept nogil:
    """The last rank whose score may be at most the value that was looked up."""
    return (found + TOLERANCE) >> grid.rank_shift


cdef inline int32_t is_ambiguous(const Grid* grid, int32_t found) noexcept nogil:
    """Whether a value that was looked up is too near a score to tell which is larger."""
    return (found + TOLERANCE) & ((1 << grid.rank_shift) - 1) <= 2 * TOLERANCE


cdef inline int32_t count_between(const Grid* grid, int32_t low, int32_t high) noexcept nogil:
    """How many scores lie surely between two values that were looked up."""
    return ((high - TOLERANCE - 1) >> grid.rank_shift) - nearest_rank(grid, low)
