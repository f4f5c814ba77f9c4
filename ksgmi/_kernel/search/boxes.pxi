# Counting the rows within a max-norm radius, which is a box of ranks.
#
# The rows are cut into leaves of 512, and each query is handed down the tree to the leaves that
# its box touches. For every dimension a leaf has bit sets of its rows below each rank, so a box
# costs a few bitwise operations per leaf, however many rows it holds.
#
# Uses: lanes, numbers, arena, workers, marginal, ranking, space, tree.

cdef enum:
    SET_ROWS = 512
    SET_WORDS = SET_ROWS // 64
    QUERY_BATCH = 128
    SET_REGISTERS = SET_WORDS // N_REALS


cdef union RowSet:
    uint64_t[SET_WORDS] words
    Ints[SET_REGISTERS] registers


cdef struct RankBlock:
    # Which of 32 consecutive ranks are in the leaf, and how many of its rows come before them.
    uint32_t members, n_before


cdef struct LeafIndex:
    # For one dimension. The leaf's ranks lie in [first, end).
    int32_t first, end
    RankBlock* blocks
    const RowSet* lowest  # lowest[t] holds the t rows that rank lowest


cdef struct Boxes:
    # A query is numbered by its row's place in the forest.
    const Space* space
    const double* radii  # by row; negative for a row not to count
    int32_t* counts  # by row
    Py_ssize_t n, d, n_parts
    bint has_large_boxes  # from long runs of ties, or a window that hides the near neighbours
    Forest forest
    int32_t* place_of
    Interval* sides  # d for each query
    int32_t* totals  # by query


cdef RowSet[SET_ROWS + 1] FIRST_ROWS


cdef void tabulate_first_rows() noexcept nogil:
    cdef Py_ssize_t row
    for row in range(SET_ROWS):
        FIRST_ROWS[row + 1] = FIRST_ROWS[row]
        FIRST_ROWS[row + 1].words[row // 64] |= <uint64_t>1 << row % 64


tabulate_first_rows()


cdef inline bint suits_boxes(const Space* space) noexcept nogil:
    """Indexing a leaf pays only if it is large, and a leaf holds just one class."""
    return space.classes.n_groups <= space.classes.n_rows // (SET_ROWS // 4) + 1


cdef void count_in_boxes(
    const Space* space, const double* radii, const Interval* last_sides, int32_t* counts,
    Worker* worker,
) noexcept nogil:
    """Count, for each row with a positive radius, the rows of its class strictly within it.

    The row itself is included, and other rows keep their counts. `last_sides` is NULL, or by row
    the ranks to count in the last dimension. O(n) in one dimension without classes, and otherwise
    O(d) for each leaf that a row's box touches.
    """
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = space.n_rows, d = space.n_numbers, dim, row
    cdef Boxes boxes
    boxes.space, boxes.radii, boxes.counts, boxes.n, boxes.d = space, radii, counts, n, d
    boxes.sides, boxes.has_large_boxes = NULL, space.window >= SET_ROWS
    if d == 1 and not space.classes.group:
        parallel_for(find_sides, &boxes, count_segments(n), 6.0 * SEGMENT, worker)
        return

    for dim in range(d):
        boxes.has_large_boxes |= space.numbers[dim].largest_level > SET_ROWS
    boxes.sides = <Interval*>allocate(arena, n * d, sizeof(Interval))
    boxes.place_of, boxes.totals = new_ints(arena, n), new_ints(arena, n)
    build_forest(&boxes.forest, space, SET_ROWS, 1, worker)
    if failed(arena):
        return
    invert(boxes.forest.lists, boxes.place_of, n, worker)
    if last_sides and not failed(arena):
        for row in range(n):
            boxes.sides[boxes.place_of[row] * d + d - 1] = last_sides[row]
    parallel_for(
        find_sides, &boxes, (d - (last_sides != NULL)) * count_segments(n), 6.0 * SEGMENT, worker
    )
    # Each part indexes the leaves that it touches, so there are only enough to share the work.
    boxes.n_parts = min(4 * worker.n_threads, n // (4 * SET_ROWS) + 1)
    if worker.n_threads == 1:
        boxes.n_parts = 1
    parallel_for(count_part, &boxes, boxes.n_parts, 10.0 * d * n / boxes.n_parts, worker)


cdef void find_sides(void* context, Py_ssize_t step, Worker* _worker) noexcept nogil:
    """Turn radii into intervals of ranks, in one dimension and for one segment of its order."""
    cdef Boxes boxes = (<Boxes*>context)[0]
    cdef Py_ssize_t dim = step // count_segments(boxes.n), count = 0, place, point
    cdef Py_ssize_t first = step % count_segments(boxes.n) * SEGMENT
    cdef const int32_t* order = boxes.space.numbers[dim].order
    cdef const Marginal* marginal = boxes.space.numbers[dim].marginal
    cdef const double* values = marginal.values
    cdef int32_t[SEGMENT] rows, low, high
    cdef double[SEGMENT] centres, radii
    cdef double radius
    for place in range(first, min(first + SEGMENT, boxes.n)):
        radius = boxes.radii[order[place]]
        rows[count], centres[count], radii[count] = order[place], values[place], radius
        count += radius > 0
    find_intervals(marginal, centres, radii, count, low, high)
    for point in range(count):
        if boxes.sides:
            place = boxes.place_of[rows[point]]
            boxes.sides[place * boxes.d + dim] = Interval(low[point], high[point])
        else:
            boxes.counts[rows[point]] = high[point] - low[point]


cdef void count_part(void* context, Py_ssize_t part, Worker* worker) noexcept nogil:
    cdef const Boxes* boxes = <const Boxes*>context
    cdef const int32_t* rows = boxes.forest.lists
    cdef Py_ssize_t first = part * boxes.n // boxes.n_parts
    cdef Py_ssize_t end = (part + 1) * boxes.n // boxes.n_parts, root, place, count, item
    cdef int32_t* queries = new_ints(&worker.scratch, end - first)
    cdef const Node* node
    if queries:
        for root in range(boxes.space.classes.n_groups):
            node, count = &boxes.forest.nodes[root], 0
            for place in range(max(first, <Py_ssize_t>node.start), min(end, <Py_ssize_t>node.end)):
                boxes.totals[place], queries[count] = 0, place
                count += boxes.radii[rows[place]] > 0
            count_in_node(boxes, node, queries, count, worker)
            for item in range(count):
                boxes.counts[rows[queries[item]]] = boxes.totals[queries[item]]


cdef void count_in_node(
    const Boxes* boxes, const Node* node, const int32_t* queries, Py_ssize_t count, Worker* worker
) noexcept nogil:
    if not count or stopped(worker, 2.0 * count * boxes.d):
        return
    cdef Mark mark = worker.scratch.top
    if node.child:
        count_in_children(boxes, node, queries, count, worker)
    else:
        count_in_leaf(boxes, node, queries, count, &worker.scratch)
    worker.scratch.top = mark


cdef void count_in_children(
    const Boxes* boxes, const Node* node, const int32_t* queries, Py_ssize_t count, Worker* worker
) noexcept nogil:
    cdef Py_ssize_t d = boxes.d, n_left = 0, n_right = 0, item
    cdef const Interval* sides = boxes.sides + node.axis
    cdef int32_t left_end = boxes.forest.ranks[node.child * d + node.axis].high
    cdef int32_t right_start = boxes.forest.ranks[(node.child + 1) * d + node.axis].low
    cdef int32_t* left = new_ints(&worker.scratch, count)
    cdef int32_t* right = new_ints(&worker.scratch, count)
    cdef Interval side
    if failed(&worker.scratch):
        return
    for item in range(count):
        side = sides[queries[item] * d]
        left[n_left] = right[n_right] = queries[item]
        n_left += side.low < left_end
        n_right += side.high > right_start
    if boxes.has_large_boxes:
        n_left = accept_whole(boxes, node.child, left, n_left)
        n_right = accept_whole(boxes, node.child + 1, right, n_right)
    count_in_node(boxes, &boxes.forest.nodes[node.child], left, n_left, worker)
    count_in_node(boxes, &boxes.forest.nodes[node.child + 1], right, n_right, worker)


cdef Py_ssize_t accept_whole(
    const Boxes* boxes, Py_ssize_t node, int32_t* queries, Py_ssize_t count
) noexcept nogil:
    """Credit a node's rows to the boxes that hold them all, and keep only the other queries."""
    cdef const Interval* ranks = boxes.forest.ranks + node * boxes.d
    cdef const Interval* sides
    cdef int32_t size = boxes.forest.nodes[node].end - boxes.forest.nodes[node].start
    cdef Py_ssize_t item, dim, n_left = 0
    cdef bint holds_all
    if size <= 2 * SET_ROWS:
        return count
    for item in range(count):
        sides, holds_all = boxes.sides + queries[item] * boxes.d, True
        for dim in range(boxes.d):
            holds_all &= (sides[dim].low <= ranks[dim].low) & (ranks[dim].high <= sides[dim].high)
        boxes.totals[queries[item]] += size * holds_all
        queries[n_left] = queries[item]
        n_left += not holds_all
    return n_left


cdef void count_in_leaf(
    const Boxes* boxes, const Node* leaf, const int32_t* queries, Py_ssize_t count, Arena* arena
) noexcept nogil:
    cdef Py_ssize_t d = boxes.d, dim, batch, first, size, item, word
    cdef LeafIndex* indexes = <LeafIndex*>allocate(arena, d, sizeof(LeafIndex))
    for dim in range(d):
        if not failed(arena):
            indexes[dim] = index_leaf(boxes, leaf, dim, arena)
    cdef int32_t* totals = boxes.totals
    # Not on the stack: under ties the calls above can nest once for each dimension.
    cdef RowSet* inside = <RowSet*>allocate(arena, QUERY_BATCH, sizeof(RowSet))
    cdef int32_t total
    if not failed(arena):
        for batch in range((count + QUERY_BATCH - 1) // QUERY_BATCH):
            first = batch * QUERY_BATCH
            size = min(<Py_ssize_t>QUERY_BATCH, count - first)
            memset(inside, -1, size * sizeof(RowSet))
            for dim in range(d):
                keep_between(inside, indexes[dim], boxes.sides + dim, d, queries + first, size)
            for item in range(size):
                total = 0
                for word in range(SET_WORDS):
                    total += count_bits(inside[item].words[word])
                totals[queries[first + item]] += total


cdef inline void keep_between(
    RowSet* inside, LeafIndex index, const Interval* sides, Py_ssize_t stride,
    const int32_t* queries, Py_ssize_t count,
) noexcept nogil:
    """Remove from each query's set the rows outside its interval in one dimension."""
    cdef int32_t[2 * QUERY_BATCH] ends
    cdef Py_ssize_t item, part
    cdef const RowSet* low
    cdef const RowSet* high
    for item in range(count):
        memcpy(&ends[2 * item], &sides[queries[item] * stride], sizeof(Interval))
    for item in range(2 * count):
        ends[item] = min(max(ends[item], index.first), index.end) - index.first
    for item in range(count):
        low = index.lowest + count_below(index.blocks, ends[2 * item])
        high = index.lowest + count_below(index.blocks, ends[2 * item + 1])
        for part in range(SET_REGISTERS):
            inside[item].registers[part] = ints_and(
                inside[item].registers[part], ints_xor(low.registers[part], high.registers[part])
            )


cdef inline Py_ssize_t count_below(const RankBlock* blocks, uint32_t offset) noexcept nogil:
    cdef RankBlock block = blocks[offset // 32]
    return block.n_before + count_bits(block.members & ((<uint32_t>1 << offset % 32) - 1))


cdef LeafIndex index_leaf(
    const Boxes* boxes, const Node* leaf, Py_ssize_t dim, Arena* arena
) noexcept nogil:
    cdef Interval ranks = boxes.forest.ranks[(leaf - boxes.forest.nodes) * boxes.d + dim]
    cdef const int32_t* rows = boxes.forest.lists + dim * boxes.n + leaf.start
    cdef Py_ssize_t size = leaf.end - leaf.start, n_blocks = (ranks.high - ranks.low) // 32 + 1
    cdef RankBlock* blocks = <RankBlock*>allocate(arena, n_blocks, sizeof(RankBlock))
    # The places of a leaf's rows follow the first dimension.
    cdef RowSet* lowest = <RowSet*>allocate(arena, size + 1, sizeof(RowSet)) if dim else FIRST_ROWS
    cdef LeafIndex index = LeafIndex(ranks.low, ranks.high, blocks, lowest)
    cdef int32_t[SET_ROWS] found
    cdef Py_ssize_t member, block, part
    cdef uint32_t offset, total = 0
    cdef RowSet so_far = FIRST_ROWS[0]
    cdef const RowSet* before
    if failed(arena):
        return index
    memset(blocks, 0, n_blocks * sizeof(RankBlock))
    gather(boxes.space.numbers[dim].rank, rows, size, found)
    for member in range(size):
        offset = found[member] - ranks.low
        blocks[offset // 32].members |= <uint32_t>1 << offset % 32
    for block in range(n_blocks):
        blocks[block].n_before = total
        total += count_bits(blocks[block].members)
    if dim:
        gather(boxes.place_of, rows, size, found)
        lowest[0] = so_far
        for member in range(size):
            before = &FIRST_ROWS[found[member] - leaf.start]
            for part in range(SET_REGISTERS):
                so_far.registers[part] = ints_xor(
                    so_far.registers[part],
                    ints_xor(before[0].registers[part], before[1].registers[part]),
                )
            lowest[member + 1] = so_far
    return index
