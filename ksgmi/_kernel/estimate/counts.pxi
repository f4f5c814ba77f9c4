# How many rows of a space, the row itself included, lie strictly within each row's radius.
#
# Uses: lanes, numbers, arena, workers, nearest, space, points, tree, boxes, radii, windows.

cdef struct Balls:
    # Radii and counts are by row. Rows with a negative radius keep the count they have.
    const double* radii
    int32_t* counts
    Forest forest


cdef void count_within(
    const Space* space, const double* radii, int32_t* counts, Worker* worker
) noexcept nogil:
    """Count, for each row with a positive radius, the rows of a space strictly within it.

    The row itself is included, and the others of its Theiler window are not. Other rows keep their
    counts. The cost is that of `count_in_boxes` or of a tree walk, plus O(subtract_windows).
    """
    cdef Mark mark = worker.scratch.top
    cdef Balls balls
    if needs_squares(space) or not suits_boxes(space):
        balls.radii, balls.counts = radii, counts
        build_search_forest(&balls.forest, space, worker)
        parallel_for(
            count_from_leaf, &balls, balls.forest.n_leaves,
            LEAF_ROWS * work_per_row(space.n_rows, 2 * space.n_numbers, 0), worker,
        )
    else:
        count_in_boxes(space, radii, NULL, counts, worker)
    worker.scratch.top = mark
    if space.times and not failed(&worker.scratch):
        subtract_windows(space, radii, counts, worker)
    worker.scratch.top = mark


cdef void count_from_leaf(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    cdef Balls* balls = <Balls*>context
    cdef const Forest* forest = &balls.forest
    cdef Py_ssize_t leaf = forest.leaves[step], place = forest.nodes[leaf].start, n_lanes, lane
    cdef Walk walk = new_walk(forest, &worker.scratch)
    cdef Reals* query = <Reals*>allocate(&worker.scratch, forest.points.d, sizeof(Reals))
    cdef PointBlock block = block_of(&forest.points, place, forest.nodes[leaf].end)
    cdef double[N_REALS] limits, counts
    while place < forest.nodes[leaf].end and not failed(&worker.scratch):
        n_lanes = min(<Py_ssize_t>N_REALS, forest.nodes[leaf].end - place)
        for lane in range(N_REALS):
            limits[lane] = largest_held_below(
                &forest.points, balls.radii[forest.rows[place + lane]] if lane < n_lanes else -FAR
            )
        load_queries(&forest.points, block, place, query)
        start_walk(&walk, leaf, query, forest.points.times + place)
        (<Reals*>counts)[0] = count_on_walk(&walk, forest.points, query, reals_at(limits))
        for lane in range(n_lanes):
            if limits[lane] >= 0:
                balls.counts[forest.rows[place + lane]] = <int32_t>counts[lane]
        place += N_REALS


cdef Reals count_on_walk(Walk* walk, Points points, const Reals* query, Reals limit) noexcept nogil:
    cdef Reals total = reals_of(0), reach
    cdef Reals[BATCH] distances
    cdef const Node* node
    cdef Py_ssize_t index = next_node(walk), batch, first, other
    cdef unsigned touching
    cdef PointBlock block
    while index >= 0:
        node = &walk.nodes[index]
        touching = reals_at_most(gap_to_node(walk, &points, query, index), limit)
        if touching:
            reach = reach_of_node(walk, &points, query, index)
            if reals_at_most(reach, limit) == touching:
                total = reals_add(
                    total, reals_pick(reach, limit, reals_of(node.end - node.start), reals_of(0))
                )
            elif node.child:
                descend(walk, &points, node)
            else:
                block = block_of(&points, node.start, node.end)
                for batch in range(count_batches(node.end - node.start)):
                    first = node.start + batch * BATCH
                    batch_distances(&points, query, block, first, 0, points.d, distances)
                    for other in range(BATCH):
                        if first + other < node.end:
                            total = reals_add(total, one_if_within(distances[other], limit))
        index = next_node(walk)
    return total
