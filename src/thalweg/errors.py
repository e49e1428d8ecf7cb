"""What Thalweg raises and warns."""


class InputError(ValueError):
    """A mistake that the user can mend. The message names the place, the cause and the remedy."""


class NotInMemoryError(InputError):
    """Rows that are needed all at once are on a disk or a cluster."""


class ConvergenceWarning(UserWarning):
    """A solver stopped short of its optimum. The message says why."""


class TableWarning(UserWarning):
    """Some of a table's rows or cells were not taken as they stand. The message says which."""


class DeviceWarning(UserWarning):
    """A GPU was asked for, but these rows were fitted on the CPU. The message says why."""
