"""Exact Gini, lift, calibration and AUC, computed where the data lies."""
