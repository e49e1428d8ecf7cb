"""Files and data frames to typed columns, and typed columns to numbers."""
