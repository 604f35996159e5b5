from ._summary import Summary


class Error(Exception):
    """The base of hfilekit's errors. Raised as itself, it means that no cell was written to a table."""

    #: What the job had done, where the error is a job's.
    summary: Summary | None = None


class UsageError(Error, ValueError):
    """A keyword or its value is wrong, or the object is closed."""


class PartialError(Error):
    """The table may have some of the cells. Running the job again finishes it."""


class CellError(Error, ValueError):
    """A cell is out of order, or is not one that HBase can store."""


class CorruptError(Error):
    """An HFile is damaged."""


class InternalError(Error):
    """A fault in hfilekit."""


class ForkError(Error):
    """The process was forked after hfilekit's first use."""
