# A space's numbers, stored in blocks of rows, and distances from a register of queries to them.
#
# Uses: lanes, numbers, arena, nearest, space.

cdef enum:
    LEAF_ROWS = 64
    LEAF_REGISTERS = LEAF_ROWS // N_REALS
    SPARE_POINTS = LEAF_ROWS  # scans may run past the last point
    SQUARABLE_EXPONENT = 480


cdef struct Points:
    # The distance is the largest over variables of their norms. With a Euclidean norm all
    # distances are held squared, and the coordinates scaled by `unit` to keep the squares in range.
    Py_ssize_t d
    double* coordinates
    double* times
    bint* ends_variable  # by dimension
    bint squared
    double unit


cdef struct PointBlock:
    # Consecutive places, stored by dimension. A coordinate is values[dim * stride + place].
    double* values
    Py_ssize_t stride


cdef inline PointBlock block_of(
    const Points* points, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    """The block that holds the places [start, end)."""
    return PointBlock(points.coordinates + start * (points.d - 1), end - start)


cdef Points plan_points(const Space* space, Arena* arena) noexcept nogil:
    """Allocate the points of a space, to be filled by `place_points`. O(dimensions)."""
    cdef Py_ssize_t n = space.n_rows, d = space.n_numbers, dim, spare
    cdef Points points = Points(
        d, new_reals(arena, (n + SPARE_POINTS) * d), new_reals(arena, n + SPARE_POINTS),
        <bint*>allocate(arena, d, sizeof(bint)), needs_squares(space), 1,
    )
    cdef const double* values
    cdef double largest = 0
    cdef int exponent
    if failed(arena):
        return points
    for dim in range(d):
        points.ends_variable[dim] = (
            dim + 1 == d or space.numbers[dim + 1].variable != space.numbers[dim].variable
        )
        values = space.numbers[dim].marginal.values
        largest = max(largest, -values[0], values[n - 1])
    if points.squared:
        frexp(largest, &exponent)
        points.unit = ldexp(1, min(SQUARABLE_EXPONENT - exponent, 1000))
    memset(points.coordinates + n * d, 0, SPARE_POINTS * d * sizeof(double))
    for spare in range(SPARE_POINTS):
        points.times[n + spare] = FAR
    return points


cdef void place_points(
    const Points* points, const Space* space, const int32_t* rows,
    Py_ssize_t start, Py_ssize_t end,
) noexcept nogil:
    """Fill a block of places from the rows listed there; without a list, from the same rows.

    O(dimensions) for each place.
    """
    cdef Py_ssize_t d = points.d, dim, place, row
    cdef double unit = points.unit
    cdef PointBlock block = block_of(points, start, end)
    cdef const double* values
    cdef const int32_t* rank
    for place in range(start, end):
        row = rows[place] if rows else place
        points.times[place] = space.times[row] if space.times else row
    for dim in range(d):
        values, rank = space.numbers[dim].marginal.values, space.numbers[dim].rank
        for place in range(start, end):
            row = rows[place] if rows else place
            block.values[dim * block.stride + place] = unit * values[rank[row]]


cdef inline void load_queries(
    const Points* points, PointBlock block, Py_ssize_t place, Reals* query
) noexcept nogil:
    """Load a register of consecutive points for each dimension."""
    cdef Py_ssize_t dim
    for dim in range(points.d):
        query[dim] = reals_at(block.values + dim * block.stride + place)


cdef inline double true_distance(const Points* points, double held) noexcept nogil:
    """A distance as these points hold it, in the units of the scaled columns."""
    return sqrt(held) / points.unit if points.squared else held


cdef double largest_held_below(const Points* points, double radius) noexcept nogil:
    """The largest distance, as these points hold it, strictly within a true radius. O(1)."""
    if radius < 0:
        return radius
    if not points.squared:
        return step_by(radius, -1)
    radius = min(max(radius * points.unit, 1e-150), 1e150)
    cdef double square = step_by(radius * radius, 2)
    while sqrt(square) >= radius:
        square = step_by(square, -1)
    return square


cdef inline void batch_distances(
    const Points* points, const Reals* query, PointBlock block, Py_ssize_t place,
    Py_ssize_t first_dim, Py_ssize_t end_dim, Reals* distances,
) noexcept nogil:
    """The distances from the queries to BATCH points, over the dimensions of whole variables."""
    cdef const double* candidates = block.values + place
    cdef Py_ssize_t stride = block.stride, dim, other
    cdef Reals[BATCH] sums
    cdef Reals difference
    for other in range(BATCH):
        distances[other] = sums[other] = reals_of(0)
    if not points.squared:
        for dim in range(first_dim, end_dim):
            for other in range(BATCH):
                difference = reals_subtract(query[dim], reals_of(candidates[dim * stride + other]))
                distances[other] = reals_widen(distances[other], difference)
        return
    for dim in range(first_dim, end_dim):
        for other in range(BATCH):
            difference = reals_subtract(query[dim], reals_of(candidates[dim * stride + other]))
            add_square(&distances[other], &sums[other], difference, points.ends_variable[dim])


cdef inline uint64_t leaf_distances(
    const Points* points, const Reals* query, Py_ssize_t lane, PointBlock block, Py_ssize_t start,
    double radius, Reals* distances,
) noexcept nogil:
    """The max-norm distances from one query to a whole leaf, and a bit for each within a radius."""
    cdef Py_ssize_t dim, part
    cdef Reals centre
    cdef const double* values
    cdef uint64_t within = 0, hits
    for part in range(LEAF_REGISTERS):
        distances[part] = reals_of(0)
    for dim in range(points.d):
        centre = reals_of((<const double*>&query[dim])[lane])
        values = block.values + dim * block.stride + start
        for part in range(LEAF_REGISTERS):
            distances[part] = reals_widen(
                distances[part], reals_subtract(centre, reals_at(values + part * N_REALS))
            )
    for part in range(LEAF_REGISTERS):
        hits = reals_at_most(distances[part], reals_of(radius))
        within |= hits << part * N_REALS
    return within & ~<uint64_t>0 >> 64 - block.stride


cdef inline void add_square(
    Reals* distance, Reals* total, Reals difference, bint ends_variable
) noexcept nogil:
    total[0] = reals_add(total[0], reals_multiply(difference, difference))
    if ends_variable:
        distance[0], total[0] = reals_max(distance[0], total[0]), reals_of(0)


cdef inline Reals distance_to_box(
    const Points* points, const Reals* query, const double* low, const double* high
) noexcept nogil:
    """To the nearest point of a box, or to its farthest corner if the bounds are swapped."""
    cdef Reals distance = reals_of(0), total = reals_of(0), gap
    cdef Py_ssize_t dim
    for dim in range(points.d):
        gap = reals_max(
            reals_subtract(reals_of(low[dim]), query[dim]),
            reals_subtract(query[dim], reals_of(high[dim])),
        )
        if points.squared:
            add_square(&distance, &total, reals_max(gap, reals_of(0)), points.ends_variable[dim])
        else:
            distance = reals_max(distance, gap)
    return distance


cdef inline Reals one_if_within(Reals distance, Reals limit) noexcept nogil:
    """1 in the lanes where the distance is at most the limit, else 0."""
    return reals_pick(distance, limit, reals_of(1), reals_of(0))


cdef inline Reals by_window(
    const double* query_times, double time, double window, Reals inside, Reals outside
) noexcept nogil:
    """`inside` for the lanes whose time is within the window of `time`, else `outside`."""
    cdef Reals apart = reals_abs(reals_subtract(reals_at(query_times), reals_of(time)))
    return reals_pick(apart, reals_of(window), inside, outside)
