# The estimator behind `ksgmi.cython_api`, for callers that do not hold the GIL.

cdef interface.Status estimate_for_foreign_caller(
    const interface.Variable* variables, Py_ssize_t n_rows, const interface.Options* options,
    double* result,
) noexcept nogil:
    """Take x, y and the condition, which the caller has validated."""
    cdef Status status = RUNNING
    cdef Worker lead
    start_worker(&lead, &status)
    lead.n_threads = options.n_threads
    cdef interface.Status outcome = estimate_variables(variables, n_rows, options, result, &lead)
    free_blocks(release_worker(&lead, NULL))
    return outcome if status == RUNNING else interface.OUT_OF_MEMORY


cdef interface.Status estimate_variables(
    const interface.Variable* variables, Py_ssize_t n_rows, const interface.Options* options,
    double* result, Worker* worker,
) noexcept nogil:
    cdef int32_t[3] widths
    cdef Py_ssize_t n_columns = 0, index = 0, variable, offset
    cdef const interface.Variable* passed
    for variable in range(3):
        widths[variable] = variables[variable].n_columns
        n_columns += widths[variable]
    cdef Column* columns = <Column*>allocate(&worker.store, n_columns, sizeof(Column))
    cdef Source* sources = <Source*>allocate(&worker.store, n_columns, sizeof(Source))
    cdef int32_t* numbers = new_ints(&worker.store, n_columns)
    cdef Scale scale = (
        NORMAL if options.scale == interface.NORMAL_SCORES
        else STANDARD if options.scale == interface.Z_SCORES else UNSCALED
    )
    if failed(&worker.store):
        return interface.OUT_OF_MEMORY
    memset(columns, 0, n_columns * sizeof(Column))
    for variable in range(3):
        passed = &variables[variable]
        for offset in range(passed.n_columns):
            sources[index] = Source(
                <const char*>(passed.data + offset * passed.column_stride),
                passed.row_stride * <Py_ssize_t>sizeof(double), False, False,
            )
            columns[index].n_rows, columns[index].is_label = n_rows, passed.is_label
            numbers[index] = index
            index += 1
    prepare_columns(columns, sources, n_columns, scale, NULL, worker)
    for index in range(n_columns):
        if failed(&worker.store) or is_unscalable(&columns[index]):
            return interface.INFINITE_VALUE

    cdef Task task = Task(columns, numbers, &widths[0], 2, NULL, NULL)
    cdef Parameters parameters = Parameters(
        options.k, min(options.theiler, n_rows), options.algorithm, options.euclidean, scale, NULL,
        NULL,
    )
    result[0] = estimate_task(&task, &parameters, NULL, worker).value
    return interface.OK if result[0] == result[0] else interface.TOO_FEW_ROWS


foreign_estimator = PyCapsule_New(<void*>estimate_for_foreign_caller, b"ksgmi.estimator", NULL)
