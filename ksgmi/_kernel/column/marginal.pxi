# A column's scaled values in ascending order, and which of them lie within a radius of a point.
#
# Uses: lanes, numbers, arena.

cdef enum:
    WINDOW = 8  # values compared at once; every marginal is padded by as many
    BITS_OF_ONE = 0x3F800000  # as a float


cdef struct Buckets:
    # Buckets are even within a `knee` of the densest value and widen geometrically beyond, like
    # floats themselves, so that heavy tails do not crowd the rest into a few of them.
    double centre, per_knee
    int32_t middle, last
    int shift


cdef struct Marginal:
    Py_ssize_t n
    double* values  # strictly increasing
    Buckets buckets
    int32_t* bucket_start


cdef struct RadiusRange:
    double above, up_to


cdef inline int32_t steps_from_centre(const Buckets* buckets, double value) noexcept nogil:
    """In 32 bits, twice as many fit a register. Rounding cannot make this decrease."""
    cdef float offset = <float>((value - buckets.centre) * buckets.per_knee)
    cdef float magnitude = fabsf(offset) + <float>1
    cdef int32_t steps
    memcpy(&steps, &magnitude, sizeof(steps))
    steps -= BITS_OF_ONE
    return (-steps if offset < <float>0 else steps) >> buckets.shift


cdef inline int32_t bucket_of(const Buckets* buckets, double value) noexcept nogil:
    cdef int32_t steps = steps_from_centre(buckets, value)
    return min(max(steps, -buckets.middle), buckets.last - buckets.middle) + buckets.middle


cdef Buckets plan_buckets(
    const double* values, Py_ssize_t n, const int32_t* level_start, Py_ssize_t n_levels
) noexcept nogil:
    cdef Buckets buckets = Buckets(values[0], 0, 0, 0, 1)
    cdef Py_ssize_t n_slices = min(16, n_levels - 1), piece, low, high
    cdef double narrowest = FAR
    for piece in range(n_slices):
        low, high = piece * (n_levels - 1) // n_slices, (piece + 1) * (n_levels - 1) // n_slices
        if level_start:
            low, high = level_start[low], level_start[high]
        if values[high] - values[low] < narrowest:
            narrowest, buckets.centre = values[high] - values[low], values[low]
    buckets.per_knee = 1 / min(max(4 * narrowest, DBL_MIN), FAR)
    cdef int64_t span = (
        <int64_t>steps_from_centre(&buckets, values[n - 1]) - steps_from_centre(&buckets, values[0])
    )
    while span > n:
        span >>= 1
        buckets.shift += 1
    buckets.middle = -steps_from_centre(&buckets, values[0])
    buckets.last = buckets.middle + steps_from_centre(&buckets, values[n - 1])
    return buckets


cdef Marginal* new_marginal(Arena* arena, Py_ssize_t n) noexcept nogil:
    """Return a marginal of n values, which are still to be written and indexed. O(1)."""
    cdef Marginal* marginal = <Marginal*>allocate(arena, 1, sizeof(Marginal))
    cdef double* values = new_reals(arena, n + WINDOW)
    cdef Py_ssize_t place
    if failed(arena):
        return NULL
    marginal.n, marginal.values, marginal.bucket_start = n, values, NULL
    for place in range(n, n + WINDOW):
        values[place] = INFINITY
    return marginal


cdef void index_marginal(
    Marginal* marginal, const int32_t* level_start, Py_ssize_t n_levels, Arena* arena
) noexcept nogil:
    """Build the buckets of a marginal whose values are written. O(n).

    `level_start` lists where its `n_levels` runs of ties start, or is NULL without ties.
    """
    cdef const double* values = marginal.values
    cdef Py_ssize_t n = marginal.n, segment, first, count, place
    cdef Buckets buckets = plan_buckets(values, n, level_start, n_levels)
    cdef int32_t* start = new_ints(arena, buckets.last + 2)
    cdef int32_t[SEGMENT] bucket
    cdef int32_t highest = 0
    if failed(arena):
        return
    memset(start, 0, (buckets.last + 2) * sizeof(int32_t))
    for segment in range(count_segments(n)):
        first = segment * SEGMENT
        count = min(<Py_ssize_t>SEGMENT, n - first)
        bucket[0] = bucket_of(&buckets, values[first])
        if bucket[0] == bucket_of(&buckets, values[first + count - 1]):  # within a run of ties
            start[bucket[0] + 1] = first + count
            continue
        for place in range(count):
            bucket[place] = bucket_of(&buckets, values[first + place])
        for place in range(count):
            start[bucket[place] + 1] = first + place + 1
    for place in range(buckets.last + 2):
        highest = max(highest, start[place])
        start[place] = highest
    marginal.buckets, marginal.bucket_start = buckets, start


cdef inline Py_ssize_t bisect(
    const Coordinate* values, Py_ssize_t low, Py_ssize_t high, Coordinate centre, Coordinate limit
) noexcept nogil:
    """The first place in [low, high] whose value exceeds the centre by more than the limit.

    The difference itself is compared: searching for centre + limit would round, and so let in the
    neighbour that lies exactly on the boundary.
    """
    cdef Py_ssize_t count = high - low, half
    if count <= 0:
        return low
    while count > 1:
        half = count >> 1
        low = low + half if values[low + half - 1] - centre <= limit else low
        count -= half
    return low + (values[low] - centre <= limit)


cdef inline uint8_t compare_window(
    const double* values, double centre, double limit
) noexcept nogil:
    """One bit for each of WINDOW values that exceeds the centre by no more than the limit."""
    cdef Py_ssize_t part
    cdef unsigned within = 0
    for part in range(WINDOW // N_REALS):
        within |= reals_at_most(
            reals_subtract(reals_at(values + part * N_REALS), reals_of(centre)), reals_of(limit)
        ) << (part * N_REALS)
    return within


cdef void locate(
    const Marginal* shared, const double* centres, const double* limits, Py_ssize_t count,
    int32_t* places,
) noexcept nogil:
    """Do what `bisect` does on the whole marginal, for up to SEGMENT points.

    Each stage is a short loop without branches, so that the processor overlaps many points.
    """
    cdef Marginal marginal = shared[0]
    cdef const double* values = marginal.values
    cdef int32_t[SEGMENT] buckets, crowded
    cdef uint8_t[SEGMENT] within
    cdef Py_ssize_t point, index, start, end, n_crowded = 0
    cdef double slack, portion
    for point in range(count):
        slack = (fabs(centres[point]) + fabs(limits[point])) * (4 * DBL_EPSILON) + DBL_MIN
        buckets[point] = bucket_of(&marginal.buckets, centres[point] + limits[point] - slack)
    gather(marginal.bucket_start, buckets, count, places)
    for point in range(count):
        within[point] = compare_window(values + places[point], centres[point], limits[point])
    for point in range(count):
        crowded[n_crowded] = point
        n_crowded += within[point] >> (WINDOW - 1)
        places[point] += count_low_ones(within[point])

    # A crowded bucket is mostly one run of ties, whose dither is nearly even.
    for index in range(n_crowded):
        point = crowded[index]
        start = places[point] - 1
        end = max(<Py_ssize_t>marginal.bucket_start[buckets[point] + 1] - 1, start)
        portion = (centres[point] - values[start] + limits[point]) / (
            values[end] - values[start] + DBL_MIN
        )
        places[point] = start + max(<Py_ssize_t>(clamp_to_unit(portion) * (end - start)) - 3, 0)
    for index in range(n_crowded):
        point = crowded[index]
        within[index] = compare_window(values + places[point], centres[point], limits[point])
    for index in range(n_crowded):
        point = crowded[index]
        start, end = places[point], marginal.bucket_start[buckets[point] + 1]
        if within[index] == 0:
            start, end = marginal.bucket_start[buckets[point]], start
        elif within[index] >> (WINDOW - 1) == 0:
            places[point] += count_low_ones(within[index])
            continue
        elif values[end] - centres[point] <= limits[point]:
            end = marginal.n
        places[point] = bisect(values, start, end, centres[point], limits[point])


cdef inline double clamp_to_unit(double value) noexcept nogil:
    return min(max(value, 0.0), 1.0)


cdef void find_intervals(
    const Marginal* marginal, const double* centres, const double* radii, Py_ssize_t count,
    int32_t* low, int32_t* high,
) noexcept nogil:
    """For up to SEGMENT points, find the places [low, high) strictly within their radii.

    O(1) for each point, or O(log n) in a crowded bucket.
    """
    cdef double[SEGMENT] limits
    cdef Py_ssize_t point
    for point in range(count):
        limits[point] = -radii[point]
    locate(marginal, centres, limits, count, low)
    for point in range(count):
        limits[point] = step_by(radii[point], -1)
    locate(marginal, centres, limits, count, high)


cdef inline RadiusRange radii_holding(
    const Marginal* marginal, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    """The radii that hold the places [start, end) and no others, from any of them."""
    cdef const double* values = marginal.values
    cdef double below = values[start] - values[start - 1] if start else FAR
    cdef double above = values[end] - values[end - 1] if end < marginal.n else FAR
    return RadiusRange(values[end - 1] - values[start], min(below, above, FAR / 2))


cdef inline Py_ssize_t count_around(
    const double* values, Py_ssize_t n, Py_ssize_t place, double radius
) noexcept nogil:
    """Count a marginal's values strictly within a radius of one. Fastest for a few to each side."""
    cdef double centre = values[place], limit = step_by(radius, -1)
    cdef Py_ssize_t low = max(place - WINDOW, 0)
    cdef int n_too_low = count_bits(compare_window(values + low, centre, -radius))
    cdef int n_above = count_bits(compare_window(values + place + 1, centre, limit))
    if n_too_low and n_above < WINDOW:
        return place + 1 + n_above - (low + n_too_low)
    return bisect(values, place, n, centre, limit) - bisect(values, 0, place, centre, -radius)
