"""Running batches of estimates on threads or an executor. The caller brings the estimator."""
