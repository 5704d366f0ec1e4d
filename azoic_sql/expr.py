"""Every metric as one unexecuted Ibis table, with the eager function's arguments and columns.

A scalar is a one-row table. On invalid rows the query fails when it is run.
"""

import azoic_sql as az
from azoic_sql.calls import lazy

accuracy_ratio = lazy(az.accuracy_ratio)
actual_vs_predicted_table = lazy(az.actual_vs_predicted_table)
auc_interval = lazy(az.auc_interval)
auc_rank = lazy(az.auc_rank)
auc_test = lazy(az.auc_test)
binary_summary = lazy(az.binary_summary)
calibration_table = lazy(az.calibration_table)
deviance = lazy(az.deviance)
double_lift_table = lazy(az.double_lift_table)
gains_table = lazy(az.gains_table)
gini = lazy(az.gini)
gini_interval = lazy(az.gini_interval)
gini_test = lazy(az.gini_test)
lorenz = lazy(az.lorenz)
loss_ratio_table = lazy(az.loss_ratio_table)
one_way_table = lazy(az.one_way_table)
op_ratio = lazy(az.op_ratio)
pr_points = lazy(az.pr_points)
psi_table = lazy(az.psi_table)
roc_points = lazy(az.roc_points)
stability_table = lazy(az.stability_table)
summary_table = lazy(az.summary_table)
threshold_table = lazy(az.threshold_table)
