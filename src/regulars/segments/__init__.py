"""Groups of customers with a shared taste (Filipyev 2018).

The scikit-learn estimator is `regulars.segments.estimator.TasteClustering`.
"""
