"""k-means. `seeding` and `local_search` find a start, and `lloyd` takes the steps from it."""
