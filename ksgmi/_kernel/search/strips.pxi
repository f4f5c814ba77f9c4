# The rows of a pair, cut by x into strips that are each sorted by y.
#
# Uses: lanes, numbers, arena, workers, ranking, nearest.

cdef enum:
    GRAIN_BITS = 4
    GRAIN = 1 << GRAIN_BITS  # strips start at multiples of this, unless they keep levels whole
    WIDTH_RANGE = 8  # the most by which densities narrow or widen a strip
    N_SLICES = 16
    PLACED_TOGETHER = 8
    ROWS_PER_PART = 1 << 15


cdef struct Segment:
    # Up to SEGMENT consecutive positions of one strip.
    Py_ssize_t strip, start, end


cdef struct Strips:
    # Each strip lies between `margin` dummy rows whose y is out of reach, so scans need no bounds.
    Py_ssize_t n_strips, n_segments, margin
    int32_t* cut  # first x-rank of each strip
    Segment* segments
    const void* x_ascending
    void* x
    void* y
    int32_t* x_rank  # for integers, the same memory as `x` until that is filled in


cdef inline Py_ssize_t strip_start(const Strips* strips, Py_ssize_t strip) noexcept nogil:
    """The position of a strip's first row."""
    return strips.cut[strip] + (2 * strip + 1) * strips.margin


cdef inline Py_ssize_t strip_end(const Strips* strips, Py_ssize_t strip) noexcept nogil:
    """The position after a strip's last row."""
    return strips.cut[strip + 1] + (2 * strip + 1) * strips.margin


cdef Py_ssize_t strip_width(Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """The rows per strip, for n rows and k neighbours: a fit to the fastest measured. O(1)."""
    return n if n < 220 else <Py_ssize_t>((1.7 + sqrt(k) / 2) * sqrt(n)) + 8


cdef double typical_range(const Coordinate* ascending, Py_ssize_t n) noexcept nogil:
    """The range that the values would span at their median density."""
    cdef uint64_t[N_SLICES] spans
    cdef Py_ssize_t piece
    cdef double span
    for piece in range(N_SLICES):
        spans[piece] = bits_of(
            ascending[(piece + 1) * (n - 1) // N_SLICES] - ascending[piece * (n - 1) // N_SLICES]
        )
    sort_keys(spans, N_SLICES, NULL)
    memcpy(&span, &spans[N_SLICES // 2], sizeof(span))
    return N_SLICES * span


cdef void cut_strips(
    Strips* strips, const Column* x, const Column* y, const Coordinate* x_ascending,
    const Coordinate* y_ascending, Py_ssize_t width, bint whole_levels, Arena* arena,
) noexcept nogil:
    """Cut about every `width` rows or, where ties are few, by the densities of x and y.

    A strip is best about as wide as its rows' radii, which go with 1 / sqrt(both densities). So
    its rows times its span in x is constant, and goes with the range of y.
    """
    cdef Py_ssize_t n = x.n, start = 0, end, low, high, strip
    cdef Py_ssize_t fewest = (width // WIDTH_RANGE + GRAIN) & -GRAIN
    cdef double area = 0
    strips.cut = new_ints(arena, 2 * n // fewest + 3)
    if not strips.cut:
        return
    if width < n and not whole_levels and x.largest_level <= GRAIN and y.largest_level <= width:
        area = 1.2 * typical_range(y_ascending, n) * width / n * width
    strips.n_strips = 0
    while start < n:
        strips.cut[strips.n_strips] = start
        strips.n_strips += 1
        end = n if start + width + width // 2 >= n else start + width
        if area:
            end, high = start + fewest, min(start + WIDTH_RANGE * width, n - fewest)
            while end < high and (end - start) * <double>(
                x_ascending[end + GRAIN // 2] - x_ascending[start]
            ) < area:
                end += GRAIN
            end = n if end + fewest > n else end
        elif whole_levels and end < n:
            low, high = x.level_start[x.level[end]], x.level_start[x.level[end] + 1]
            end = low if low > start and (end - low <= high - end or high - low > width) else high
        start = end
    strips.cut[strips.n_strips] = n

    strips.segments = <Segment*>allocate(arena, strips.n_strips + n // SEGMENT, sizeof(Segment))
    if not strips.segments:
        return
    strips.n_segments = 0
    for strip in range(strips.n_strips):
        start, end = strip_start(strips, strip), strip_end(strips, strip)
        while start < end:
            strips.segments[strips.n_segments] = Segment(strip, start, min(start + SEGMENT, end))
            strips.n_segments += 1
            start += SEGMENT


cdef struct StripBuilder:
    # Each part takes a range of y's order, and has its own next position in every strip.
    Strips* strips
    const Column* x
    const Column* y
    const void* y_ascending
    int32_t* strip_of  # by x-rank, less its `grain` lowest bits
    Py_ssize_t grain, n_parts, row_size
    Py_ssize_t* next_position


cdef void build_strips(
    Strips* strips, const Column* x, const Column* y, const Coordinate* x_ascending,
    const Coordinate* y_ascending, Coordinate beyond, Py_ssize_t width, bint whole_levels,
    Worker* worker,
) noexcept nogil:
    """Cut two complete columns into strips of about `width` rows, in scratch memory. O(n).

    The coordinates come from the two ascending arrays, and `beyond` is the y of the dummy rows.
    With `whole_levels`, no run of ties in x is cut. One pass in y's order leaves every strip
    sorted.
    """
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t margin = 2 * (sizeof(Reals) // sizeof(Coordinate) + BATCH)
    cdef Py_ssize_t n = x.n, grain = 0 if whole_levels else GRAIN_BITS, strip, place
    strips.margin, strips.x_ascending = margin, x_ascending
    width = (width + GRAIN - 1) & -GRAIN
    cut_strips(strips, x, y, x_ascending, y_ascending, width, whole_levels, arena)
    if failed(arena):
        return
    cdef Py_ssize_t size = n + 2 * margin * strips.n_strips
    cdef Coordinate* xs = <Coordinate*>allocate(arena, size, sizeof(Coordinate))
    cdef Coordinate* ys = <Coordinate*>allocate(arena, size, sizeof(Coordinate))
    strips.x, strips.y = xs, ys
    strips.x_rank = new_ints(arena, size) if Coordinate is double else <int32_t*>xs
    cdef Mark mark = arena.top
    cdef Py_ssize_t n_parts = min(worker.n_threads, n // ROWS_PER_PART + 1)
    cdef Py_ssize_t row_size = strips.n_strips + CACHE_LINE // sizeof(Py_ssize_t)
    cdef Py_ssize_t* next_position = <Py_ssize_t*>allocate(
        arena, n_parts * row_size, sizeof(Py_ssize_t)
    )
    cdef StripBuilder builder = StripBuilder(
        strips, x, y, y_ascending, new_ints(arena, (n >> grain) + 1), grain, n_parts, row_size,
        next_position,
    )
    if failed(arena):
        return

    for strip in range(strips.n_strips):
        if stopped(worker, width):  # the margins are the first to touch fresh pages
            return
        for place in range(strips.cut[strip] >> grain, (strips.cut[strip + 1] >> grain) + 1):
            builder.strip_of[place] = strip
        next_position[strip] = strip_start(strips, strip)
        pad(xs, ys, strip_start(strips, strip) - margin, margin, -beyond)
        pad(xs, ys, strip_end(strips, strip), margin, beyond)
    if strips.n_strips == 1 and n <= ROWS_PER_PART:  # the rows stay in y's order
        gather(x.rank, y.order, n, strips.x_rank + margin)
        memcpy(ys + margin, y_ascending, n * sizeof(Coordinate))
    else:
        deal_rows(&builder, worker)
    parallel_for(fill_x, strips, strips.n_segments, 0.5 * n / strips.n_segments, worker)
    arena.top = mark


cdef void deal_rows(StripBuilder* builder, Worker* worker) noexcept nogil:
    """Put each row's x-rank and y in its strip, given where the first part starts in each."""
    cdef Py_ssize_t* positions = builder.next_position
    cdef Py_ssize_t n_parts = builder.n_parts, row_size = builder.row_size, part, strip
    cdef double rows_per_part = 1.0 * builder.x.n / n_parts
    parallel_for(count_strip_rows, builder, n_parts - 1, rows_per_part, worker)
    if failed(&worker.scratch):
        return
    for part in range(1, n_parts):
        for strip in range(builder.strips.n_strips):
            positions[part * row_size + strip] += positions[(part - 1) * row_size + strip]
    parallel_for(fill_part, builder, n_parts, 2 * rows_per_part, worker)


cdef void count_strip_rows(void* context, Py_ssize_t part, Worker* _worker) noexcept nogil:
    cdef StripBuilder builder = (<StripBuilder*>context)[0]
    cdef Py_ssize_t* counts = builder.next_position + (part + 1) * builder.row_size
    cdef const int32_t* rank_of = builder.x.rank
    cdef const int32_t* rows = builder.y.order
    cdef Py_ssize_t n = builder.x.n, place
    memset(counts, 0, builder.row_size * sizeof(Py_ssize_t))
    for place in range(part * n // builder.n_parts, (part + 1) * n // builder.n_parts):
        counts[builder.strip_of[rank_of[rows[place]] >> builder.grain]] += 1


cdef void fill_part(void* context, Py_ssize_t part, Worker* worker) noexcept nogil:
    cdef StripBuilder* builder = <StripBuilder*>context
    if holds_integers(builder.strips):
        fill_y(builder[0], part, <int32_t*>builder.strips.y, worker)
    else:
        fill_y(builder[0], part, <double*>builder.strips.y, worker)


cdef inline bint holds_integers(const Strips* strips) noexcept nogil:
    return strips.x == strips.x_rank


cdef inline void fill_y(
    StripBuilder builder, Py_ssize_t part, Coordinate* y, Worker* worker
) noexcept nogil:
    cdef const Coordinate* ascending = <const Coordinate*>builder.y_ascending
    cdef Py_ssize_t* next_position = builder.next_position + part * builder.row_size
    cdef int32_t* x_rank = builder.strips.x_rank
    cdef Py_ssize_t first = part * builder.x.n // builder.n_parts
    cdef Py_ssize_t end = (part + 1) * builder.x.n // builder.n_parts, count, group, item
    cdef int32_t[SEGMENT] ranks, strips
    while first < end and not stopped(worker, 4.0 * SEGMENT):
        count = min(<Py_ssize_t>SEGMENT, end - first)
        gather(builder.x.rank, builder.y.order + first, count, ranks)
        for item in range(count):
            strips[item] = builder.strip_of[ranks[item] >> builder.grain]
        for group in range(count // PLACED_TOGETHER):
            item = group * PLACED_TOGETHER
            place_rows(
                next_position, strips + item, ranks + item, ascending + first + item,
                PLACED_TOGETHER, x_rank, y, builder.x.n > ROWS_PER_PART,
            )
        for item in range(count - count % PLACED_TOGETHER, count):
            place_rows(
                next_position, strips + item, ranks + item, ascending + first + item, 1, x_rank, y,
                False,
            )
        first += count


cdef inline void place_rows(
    Py_ssize_t* next_position, const int32_t* strips, const int32_t* ranks,
    const Coordinate* values, Py_ssize_t count, int32_t* x_rank, Coordinate* y, bint prefetches,
) noexcept nogil:
    """Claim all the positions before storing a row, so that no claim waits for a store."""
    cdef Py_ssize_t[PLACED_TOGETHER] positions
    cdef Py_ssize_t item, strip
    for item in range(count):
        positions[item] = strips[item]
    for item in range(count):
        strip = positions[item]
        positions[item] = next_position[strip]
        next_position[strip] = positions[item] + 1
    for item in range(count):
        x_rank[positions[item]], y[positions[item]] = ranks[item], values[item]
        if prefetches:
            prefetch(x_rank + positions[item] + 16)
            prefetch(y + positions[item] + 16)


cdef void fill_x(void* context, Py_ssize_t index, Worker* _worker) noexcept nogil:
    """This comes last because the values of one strip, unlike those of all, fit the cache."""
    cdef const Strips* strips = <const Strips*>context
    cdef Segment segment = strips.segments[index]
    cdef const int32_t* ranks = strips.x_rank + segment.start
    cdef Py_ssize_t count = segment.end - segment.start
    if holds_integers(strips):
        gather(<const int32_t*>strips.x_ascending, ranks, count, <int32_t*>strips.x + segment.start)
    else:
        gather(<const double*>strips.x_ascending, ranks, count, <double*>strips.x + segment.start)


cdef inline void pad(
    Coordinate* xs, Coordinate* ys, Py_ssize_t start, Py_ssize_t count, Coordinate y
) noexcept nogil:
    """Write dummy rows at a y that is out of reach."""
    cdef Py_ssize_t offset
    for offset in range(count):
        xs[start + offset] = 0
    for offset in range(count):
        ys[start + offset] = y
