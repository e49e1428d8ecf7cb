"""Files and data frames to typed columns, those to numbers, and results back to files.

a source → cells      grids/
cells → values        values/, driven by passes.py
values → a Table      read.py; its pieces lie in a store, or with workers
a Table → a summary   overview.py, with a profile of each column
a Table → blocks      blocks.py, through an encoder, which has features for each column
results → a file      write.py
"""
