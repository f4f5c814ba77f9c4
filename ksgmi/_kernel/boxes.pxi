# Counting the rows within a max-norm radius, which is a box of ranks.
#
# Rows are ordered by class and one leading dimension, and cut into chunks of 512. For each other
# dimension a chunk has bit sets of its rows below each rank. A box then costs a few bitwise
# operations for every chunk that its leading interval touches, however many rows it holds.

cdef enum:
    CHUNK_ROWS = 512
    CHUNK_WORDS = CHUNK_ROWS // 64


cdef struct RowSet:
    uint64_t[CHUNK_WORDS] words


cdef struct RankBlock:
    # Which of 32 consecutive ranks are in the chunk, and how many of its rows come before them.
    uint32_t members, n_before


cdef struct Boxes:
    const Space* space
    const double* radii  # by row; negative for a row not to count
    int32_t* counts  # by row
    const Column* lead
    int32_t* rows  # by class and then along the lead
    double* lead_values
    const int32_t* class_start
    Py_ssize_t n, n_sides, n_queries, n_parts
    const Column** sides
    const Column* side  # the one whose intervals are being found
    int32_t* lead_bounds  # low and high by row
    int32_t* query_of  # by row; queries are numbered in the order of their first chunk
    int32_t* bounds  # by query: low and high along the lead, and then along each side
    int32_t* totals  # by query


cdef RowSet[CHUNK_ROWS + 1] FIRST_ROWS


cdef void tabulate_first_rows() noexcept nogil:
    cdef Py_ssize_t row
    for row in range(CHUNK_ROWS):
        FIRST_ROWS[row + 1] = FIRST_ROWS[row]
        FIRST_ROWS[row + 1].words[row // 64] |= <uint64_t>1 << row % 64


cdef void count_in_boxes(
    const Space* space, const double* radii, int32_t* counts, Worker* worker
) noexcept nogil:
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = space.classes.n_rows, dim, row
    cdef Boxes boxes
    boxes.space, boxes.radii, boxes.counts, boxes.n = space, radii, counts, n
    boxes.n_sides = 0
    boxes.sides = <const Column**>allocate(arena, space.n_numbers, sizeof(Column*))
    if not boxes.sides:
        return
    boxes.lead = space.numbers[0]
    for dim in range(1, space.n_numbers):
        boxes.side = space.numbers[dim]
        if boxes.side.n_levels > boxes.lead.n_levels:
            boxes.lead, boxes.side = boxes.side, boxes.lead
        boxes.sides[boxes.n_sides] = boxes.side
        boxes.n_sides += 1
    bound_lead(&boxes, worker)
    if not boxes.n_sides or failed(arena):
        return

    queue_queries(&boxes, arena)
    parallel_for(bound_sides, &boxes, boxes.n_sides * count_segments(n), 6.0 * SEGMENT, worker)
    # Each part builds its own bit sets, so there are no more parts than keep the threads busy.
    boxes.n_parts = min(1 if worker.n_threads == 1 else 2 * worker.n_threads, n // CHUNK_ROWS + 1)
    parallel_for(count_part, &boxes, boxes.n_parts, 20.0 * boxes.n_sides * n / boxes.n_parts, worker)
    if not failed(arena):
        for row in range(n):
            if radii[row] > 0:
                counts[row] = boxes.totals[boxes.query_of[row]]


cdef void bound_lead(Boxes* boxes, Worker* worker) noexcept nogil:
    cdef Arena* arena = &worker.scratch
    cdef const Partition* classes = &boxes.space.classes
    boxes.rows, boxes.lead_values = boxes.lead.order, boxes.lead.marginal.values
    boxes.lead_bounds = new_ints(arena, 2 * boxes.n) if boxes.n_sides else NULL
    if classes.group:
        boxes.rows, boxes.lead_values = new_ints(arena, boxes.n), new_reals(arena, boxes.n)
        boxes.class_start = group_starts(classes, arena)
        if not failed(arena):
            sort_by_group(classes, boxes.lead, boxes.rows, boxes.lead_values, arena)
    parallel_for(bound_lead_segment, boxes, count_segments(boxes.n), 6.0 * SEGMENT, worker)


cdef struct Intervals:
    Py_ssize_t count
    int32_t[SEGMENT] rows, low, high
    double[SEGMENT] centres, radii


cdef inline void gather_intervals(
    Intervals* intervals, const Boxes* boxes, const int32_t* rows, const double* values,
    Py_ssize_t segment,
) noexcept nogil:
    cdef Py_ssize_t place, count = 0
    cdef const double* radii = boxes.radii
    for place in range(segment * SEGMENT, min((segment + 1) * SEGMENT, boxes.n)):
        intervals.rows[count], intervals.centres[count] = rows[place], values[place]
        intervals.radii[count] = radii[rows[place]]
        count += radii[rows[place]] > 0
    intervals.count = count


cdef void bound_lead_segment(void* context, Py_ssize_t segment, Worker* _worker) noexcept nogil:
    cdef Boxes* boxes = <Boxes*>context
    cdef const int32_t* group = boxes.space.classes.group
    cdef Intervals found
    cdef Py_ssize_t point, start, end
    gather_intervals(&found, boxes, boxes.rows, boxes.lead_values, segment)
    if not group:
        find_intervals(
            boxes.lead.marginal, found.centres, found.radii, found.count, found.low, found.high
        )
    for point in range(found.count if group else 0):
        start = boxes.class_start[group[found.rows[point]]]
        end = boxes.class_start[group[found.rows[point]] + 1]
        found.low[point] = bisect(
            boxes.lead_values, start, end, found.centres[point], -found.radii[point]
        )
        found.high[point] = bisect(
            boxes.lead_values, start, end, found.centres[point], step_by(found.radii[point], -1)
        )
    for point in range(found.count):
        if boxes.n_sides:
            boxes.lead_bounds[2 * <Py_ssize_t>found.rows[point]] = found.low[point]
            boxes.lead_bounds[2 * <Py_ssize_t>found.rows[point] + 1] = found.high[point]
        else:
            boxes.counts[found.rows[point]] = found.high[point] - found.low[point]


cdef inline int32_t* bounds_of(const Boxes* boxes, Py_ssize_t query) noexcept nogil:
    return boxes.bounds + 2 * (boxes.n_sides + 1) * query


cdef void queue_queries(Boxes* boxes, Arena* arena) noexcept nogil:
    cdef Py_ssize_t n = boxes.n, n_chunks = n // CHUNK_ROWS + 1, row, chunk, query
    cdef int32_t* next_query = new_ints(arena, n_chunks + 1)
    boxes.query_of, boxes.totals = new_ints(arena, n), new_ints(arena, n)
    boxes.bounds = new_ints(arena, 2 * (boxes.n_sides + 1) * n)
    if failed(arena):
        return
    memset(next_query, 0, (n_chunks + 1) * sizeof(int32_t))
    memset(boxes.totals, 0, n * sizeof(int32_t))
    for row in range(n):
        if boxes.radii[row] > 0:
            next_query[boxes.lead_bounds[2 * row] // CHUNK_ROWS + 1] += 1
    for chunk in range(n_chunks):
        next_query[chunk + 1] += next_query[chunk]
    boxes.n_queries = next_query[n_chunks]
    for row in range(n):
        if boxes.radii[row] > 0:
            chunk = boxes.lead_bounds[2 * row] // CHUNK_ROWS
            query = boxes.query_of[row] = next_query[chunk]
            next_query[chunk] += 1
            memcpy(bounds_of(boxes, query), boxes.lead_bounds + 2 * row, 2 * sizeof(int32_t))


cdef void bound_sides(void* context, Py_ssize_t step, Worker* _worker) noexcept nogil:
    cdef Boxes* boxes = <Boxes*>context
    cdef Py_ssize_t side = step // count_segments(boxes.n), point
    cdef const Column* column = boxes.sides[side]
    cdef Intervals found
    cdef int32_t* bounds
    gather_intervals(
        &found, boxes, column.order, column.marginal.values, step % count_segments(boxes.n)
    )
    find_intervals(column.marginal, found.centres, found.radii, found.count, found.low, found.high)
    for point in range(found.count):
        bounds = bounds_of(boxes, boxes.query_of[found.rows[point]]) + 2 * (side + 1)
        bounds[0], bounds[1] = found.low[point], found.high[point]


cdef void count_part(void* context, Py_ssize_t part, Worker* worker) noexcept nogil:
    """Sweep the chunks, keeping a list of the part's queries that overlap the current one."""
    cdef Boxes boxes = (<Boxes*>context)[0]
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t waiting = part * boxes.n_queries // boxes.n_parts
    cdef Py_ssize_t end = (part + 1) * boxes.n_queries // boxes.n_parts
    cdef Py_ssize_t n_blocks = boxes.n // 32 + 1, n_active = 0, start = 0, side, index, kept
    cdef int32_t* active = new_ints(arena, end - waiting)
    cdef RowSet* below = <RowSet*>allocate(arena, boxes.n_sides * (CHUNK_ROWS + 1), sizeof(RowSet))
    cdef RankBlock* blocks = <RankBlock*>allocate(arena, boxes.n_sides * n_blocks, sizeof(RankBlock))
    cdef const int32_t* bounds
    while (n_active or waiting < end) and not stopped(worker, 2.0 * n_active * boxes.n_sides):
        if not n_active:
            start = bounds_of(&boxes, waiting)[0] // CHUNK_ROWS * CHUNK_ROWS
        while waiting < end and bounds_of(&boxes, waiting)[0] < start + CHUNK_ROWS:
            active[n_active] = waiting
            n_active += 1
            waiting += 1
        for side in range(boxes.n_sides):
            index_chunk(
                boxes.rows + start, min(<Py_ssize_t>CHUNK_ROWS, boxes.n - start),
                boxes.sides[side].rank, blocks + side * n_blocks, n_blocks,
                below + side * (CHUNK_ROWS + 1),
            )
        kept = 0
        for index in range(n_active):
            bounds = bounds_of(&boxes, active[index])
            boxes.totals[active[index]] += count_in_chunk(
                bounds, start, boxes.n_sides, blocks, n_blocks, below
            )
            active[kept] = active[index]
            kept += bounds[1] > start + CHUNK_ROWS
        n_active = kept
        start += CHUNK_ROWS


cdef inline Py_ssize_t count_below(const RankBlock* blocks, uint32_t rank) noexcept nogil:
    cdef RankBlock block = blocks[rank // 32]
    return block.n_before + count_bits(block.members & ((<uint32_t>1 << rank % 32) - 1))


cdef void index_chunk(
    const int32_t* rows, Py_ssize_t size, const int32_t* rank, RankBlock* blocks,
    Py_ssize_t n_blocks, RowSet* below,
) noexcept nogil:
    """Fill `below[t]` with the t rows of the chunk that rank lowest."""
    cdef int32_t[CHUNK_ROWS] ranks, ascending
    cdef Py_ssize_t member, block, word
    cdef uint32_t total = 0
    cdef RowSet so_far = FIRST_ROWS[0]
    memset(blocks, 0, n_blocks * sizeof(RankBlock))
    for member in range(size):
        ranks[member] = rank[rows[member]]
        blocks[ranks[member] >> 5].members |= <uint32_t>1 << (ranks[member] & 31)
    for block in range(n_blocks):
        blocks[block].n_before = total
        total += count_bits(blocks[block].members)
    for member in range(size):
        ascending[count_below(blocks, ranks[member])] = member
    below[0] = so_far
    for member in range(size):
        for word in range(CHUNK_WORDS):
            so_far.words[word] |= (
                FIRST_ROWS[ascending[member]].words[word] ^ FIRST_ROWS[ascending[member] + 1].words[word]
            )
        below[member + 1] = so_far


cdef inline int32_t count_in_chunk(
    const int32_t* bounds, Py_ssize_t start, Py_ssize_t n_sides, const RankBlock* blocks,
    Py_ssize_t n_blocks, const RowSet* below,
) noexcept nogil:
    cdef const RowSet* low = &FIRST_ROWS[max(bounds[0] - start, 0)]
    cdef const RowSet* high = &FIRST_ROWS[min(bounds[1] - start, <Py_ssize_t>CHUNK_ROWS)]
    cdef RowSet inside
    cdef Py_ssize_t side, word
    cdef int32_t count = 0
    for word in range(CHUNK_WORDS):
        inside.words[word] = low.words[word] ^ high.words[word]
    for side in range(n_sides):
        low = below + count_below(blocks, bounds[2 * side + 2])
        high = below + count_below(blocks, bounds[2 * side + 3])
        for word in range(CHUNK_WORDS):
            inside.words[word] &= low.words[word] ^ high.words[word]
        blocks += n_blocks
        below += CHUNK_ROWS + 1
    for word in range(CHUNK_WORDS):
        count += count_bits(inside.words[word])
    return count
