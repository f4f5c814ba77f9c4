# The rule of `evidence`, for the views that are computed in Python. See `_core.pyi`.


def combine(double n, const double[:, :, :] views, const double[:] penalties):
    if views.shape[0] != 3 or not 0 < views.shape[1] == len(penalties):
        raise ValueError("each view needs a statistic, degrees of freedom, nats and a penalty")
    cdef double[:, ::1] scores = np.empty((2, views.shape[2]))
    cdef Combined combined
    cdef Py_ssize_t task, view
    for task in range(views.shape[2]):
        combined = Combined(n, views[2, 0, task], views[0, 0, task])
        for view in range(1, len(penalties)):
            if views[1, view, task] > 0:
                add_view(
                    &combined, views[0, view, task], views[1, view, task], views[2, view, task],
                    penalties[view],
                )
        scores[0, task], scores[1, task] = combined.nats, combined.evidence
    return np.asarray(scores)


def with_fine_view(scores, n, nats, noise):
    cdef double[:, ::1] columns = np.array(
        np.broadcast_arrays(*scores, n, nats, noise), dtype=np.float64
    )
    cdef Combined combined
    cdef Py_ssize_t task
    for task in range(columns.shape[1]):
        combined = Combined(columns[2, task], columns[0, task], columns[1, task])
        add_fine_view(&combined, columns[3, task], columns[4, task])
        columns[0, task], columns[1, task] = combined.nats, combined.evidence
    return np.asarray(columns[:2])


def blend(double score, double estimate, double noise):
    return blend_in(score, estimate, noise)


def belief(double evidence):
    return ramp(evidence, DOUBTED, BELIEVED)
