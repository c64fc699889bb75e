"""The scikit-learn estimator. A pickled `LMNN` names its module, so this package must never move."""
