# How many other rows lie within one radius in a variable, and within another in the condition.
#
# Uses: lanes, numbers, arena, workers, nearest, space, points, tree, radii.

cdef struct Rectangles:
    # Radii and counts are by row.
    const double* own_radii
    const double* given_radii
    int32_t* counts
    Py_ssize_t n_own  # the dimensions before those of the condition
    Forest forest


cdef void count_in_rectangles(
    const Space* space, const double* own_radii, const double* given_radii, int32_t* counts,
    Worker* worker,
) noexcept nogil:
    """Count, for each row with positive radii, the rows outside its window strictly within both.

    Other rows keep their counts. O(d) for each row of the leaves within the larger radius.
    """
    cdef Mark mark = worker.scratch.top
    cdef Rectangles rectangles
    rectangles.own_radii, rectangles.given_radii = own_radii, given_radii
    rectangles.counts, rectangles.n_own = counts, 1
    while space.numbers[rectangles.n_own].variable == space.numbers[0].variable:
        rectangles.n_own += 1
    build_search_forest(&rectangles.forest, space, worker)
    parallel_for(
        count_rectangles_from_leaf, &rectangles, rectangles.forest.n_leaves,
        LEAF_ROWS * work_per_row(space.n_rows, 2 * space.n_numbers, 0), worker,
    )
    worker.scratch.top = mark


cdef void count_rectangles_from_leaf(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    cdef Rectangles* rectangles = <Rectangles*>context
    cdef const Forest* forest = &rectangles.forest
    cdef const Points* points = &forest.points
    cdef Py_ssize_t leaf = forest.leaves[step], place = forest.nodes[leaf].start, n_lanes, lane, row
    cdef Walk walk = new_walk(forest, &worker.scratch)
    cdef Reals* query = <Reals*>allocate(&worker.scratch, points.d, sizeof(Reals))
    cdef PointBlock block = block_of(points, place, forest.nodes[leaf].end)
    cdef double[N_REALS] own, given, counts
    while place < forest.nodes[leaf].end and not failed(&worker.scratch):
        n_lanes = min(<Py_ssize_t>N_REALS, forest.nodes[leaf].end - place)
        for lane in range(N_REALS):
            own[lane] = given[lane] = -FAR
        for lane in range(n_lanes):
            row = forest.rows[place + lane]
            own[lane] = largest_held_below(points, rectangles.own_radii[row])
            given[lane] = largest_held_below(points, rectangles.given_radii[row])
        load_queries(points, block, place, query)
        start_walk(&walk, leaf, query, points.times + place)
        (<Reals*>counts)[0] = count_rectangles_on_walk(
            &walk, rectangles, query, place, reals_at(own), reals_at(given)
        )
        for lane in range(n_lanes):
            if own[lane] >= 0:
                rectangles.counts[forest.rows[place + lane]] = <int32_t>counts[lane]
        place += N_REALS


cdef Reals count_rectangles_on_walk(
    Walk* walk, const Rectangles* rectangles, const Reals* query, Py_ssize_t place,
    Reals own_limit, Reals given_limit,
) noexcept nogil:
    cdef const Points* points = &rectangles.forest.points
    cdef Reals zero = reals_of(0), total = zero, reach = reals_max(own_limit, given_limit), inside
    cdef Reals[BATCH] own, given
    cdef Py_ssize_t batch, first, other
    cdef PointBlock block
    cdef const Node* node = next_leaf(walk, points, query, reach)
    while node:
        block = block_of(points, node.start, node.end)
        for batch in range(count_batches(node.end - node.start)):
            first = node.start + batch * BATCH
            batch_distances(points, query, block, first, 0, rectangles.n_own, own)
            batch_distances(points, query, block, first, rectangles.n_own, points.d, given)
            exclude_candidates(points, place, first, node.end, walk.window, own)
            for other in range(BATCH):
                inside = one_if_within(given[other], given_limit)
                total = reals_add(total, reals_pick(own[other], own_limit, inside, zero))
        node = next_leaf(walk, points, query, reach)
    return total
