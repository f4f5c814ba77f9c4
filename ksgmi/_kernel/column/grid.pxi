# Normal scores rounded to 32-bit integers. Twice as many fit a register, and one table look-up
# counts the scores below any value. Rounding moves a distance by about one unit at most,
# so a comparison that is not within TOLERANCE units of a tie has the same outcome as on the scores.
#
# Uses: lanes, arena.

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
    const double* exact  # may be NULL
    int32_t* values
    int32_t* cells
    int32_t edge
    int shift, rank_shift


cdef inline double normal_score(Py_ssize_t start, Py_ssize_t end, Py_ssize_t n) noexcept nogil:
    """The score of the places [start, end), mirrored so that it is exactly antisymmetric."""
    if start + end > n:
        return -ndtri((n - (start + end) / 2.0) / n)
    return ndtri((start + end) / 2.0 / n)


cdef inline double exact_score(const Grid* grid, Py_ssize_t rank) noexcept nogil:
    """The normal score of a rank, before rounding."""
    return grid.exact[rank] if grid.exact else normal_score(rank, rank + 1, grid.n)


cdef Grid* new_grid(Py_ssize_t n, const double* exact, Arena* arena) noexcept nogil:
    """The grid of n > 1 normal scores, or NULL if there are too many. O(n).

    `exact` may be NULL. The few scores that near ties need are then computed one by one, which
    is much faster for a grid that serves one estimate.
    """
    if n > GRID_ROWS:
        return NULL
    cdef Grid* grid = <Grid*>allocate(arena, 1, sizeof(Grid))
    cdef int32_t* values = new_ints(arena, n)
    if failed(arena):
        return NULL
    round_scores(values, n)
    cdef int32_t edge = values[n - 1] + 4 * TOLERANCE
    cdef int shift = 0
    while (2 << shift) + 4 * TOLERANCE <= values[n // 2] - values[n // 2 - 1]:
        shift += 1
    cdef int32_t* cells = new_ints(arena, (2 * edge >> shift) + 1 + N_INTS)
    if not cells:
        return NULL
    grid[0] = Grid(n, exact, values, cells, edge, shift, shift + 2)
    fill_cells(grid[0])
    return grid


cdef void round_scores(int32_t* values, int32_t n) noexcept nogil:
    """Round Taylor series about a few exact scores, each good to a twentieth of a unit."""
    cdef int32_t first = 0, end, half = n // 2, rank
    cdef double middle, z, zz, step, t, c3, c4, c5, c6
    while first < half:
        end = min(first + max(first // 8, 1), half)
        middle = (first + end - 1) / 2.0
        z = ndtri((middle + 0.5) / n)
        zz = z * z
        step = sqrt(2 * M_PI) * exp(zz / 2) / n
        c3, c4 = (1 + 2 * zz) / 6, z * (7 + 6 * zz) / 24
        c5, c6 = (7 + zz * (46 + 24 * zz)) / 120, z * (127 + zz * (326 + 120 * zz)) / 720
        for rank in range(first, end):
            t = (rank - middle) * step
            t *= 1 + t * (z / 2 + t * (c3 + t * (c4 + t * (c5 + t * c6))))
            values[rank] = <int32_t>((z + t) * GRID_UNIT - 0.5)
        first = end
    values[half] = 0
    for rank in range(half):
        values[n - 1 - rank] = -values[rank]


cdef void fill_cells(Grid grid) noexcept nogil:
    """Write whole registers of cells for each score. The next score overwrites the excess."""
    cdef int32_t cell = 0, position, last, rank, lane, remote = -(2 << grid.shift)
    cdef int32_t[N_INTS] back
    cdef Ints distances
    for lane in range(N_INTS):
        back[lane] = -(lane << grid.shift)
    for rank in range(grid.n):
        position = grid.values[rank] + grid.edge
        last = (position + TOLERANCE) >> grid.shift
        while cell <= last:
            distances = ints_subtract(ints_of((cell << grid.shift) - position), ints_at(back))
            (<Ints*>(grid.cells + cell))[0] = ints_subtract(
                ints_max(distances, ints_of(remote)), ints_of(-(rank << grid.rank_shift))
            )
            cell += N_INTS
        cell = last + 1
    for cell in range(cell, (2 * grid.edge >> grid.shift) + 1):
        grid.cells[cell] = (grid.n << grid.rank_shift) + remote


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
