"""Statistical models of columns. Nothing here estimates information between two arguments.

modules                                      give
variable, basis, rounding                    a variable, and functions of it
condition, regression, neighbourhoods        what a condition leaves of a variable
series, autocorrelation, autoregression      how a series follows its own past
screening, projections, mixtures, entropies  a few directions of a vector, and their density
"""
