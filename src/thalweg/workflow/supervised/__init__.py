"""From a table to a model that has been chosen, scored and refitted. Start at `training`."""
