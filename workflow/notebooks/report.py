# %% [markdown]
# # benchgrid report
#
# The outputs of this notebook, in order, are `index.html`. To look further, start from
# `report.rows`, which has one row for each cell, and `report.verdicts`.

# %%
from IPython.display import display

from benchgrid.report import statuses, workloads
from benchgrid.report.context import Report

# %% tags=["parameters"]
# The folder that holds results/.
run = ".."

# %%
report = Report.read(run)

# %%
display(*workloads.workloads(report))

# %%
display(statuses.statuses(report))
