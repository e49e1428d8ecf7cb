"""From a table to a model that has been chosen, scored and saved."""
