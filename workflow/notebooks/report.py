# %% [markdown]
# # benchgrid report
#
# The outputs of this notebook, in order, are `index.html`. To look further, start from
# `report.rows`, which has one row for each cell, and `report.verdicts`.

# %%
from IPython.display import HTML, display

from benchgrid.report import overview, roofline, trust, workloads
from benchgrid.report.context import Report
from benchgrid.softmax import report as softmax

# %% tags=["parameters"]
# The folder that holds results/.
run = ".."

# %%
report = Report.read(run)

# %%
display(HTML(overview.heading(report)), *overview.sections(report))

# %%
display(*workloads.sections(report))

# %%
display(*softmax.sections(report.rows))

# %%
display(*roofline.sections(report))

# %%
display(*trust.sections(report))
