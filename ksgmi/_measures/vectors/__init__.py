"""k="auto" for vectors, and for very strong dependence between two columns.

modules                                      give
variables, screening, features, projections  candidates for a few columns of each variable
views, mixtures, bounds                      a lower bound from one such choice
folds, validation, conditions                the best bound on held-out rows
entropies, residuals, pairs                  what lies above a bound's ceiling
estimate, totals                             one answer
evidence                                     a statistic for permutation tests
tasks                                        all this for the columns of a table
"""
