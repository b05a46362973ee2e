"""The two ways in which a row gives no figure."""


class Failure(Exception):
    """A program ended with an error, or two results disagree. The run ends with status 1."""


class Unavailable(Exception):
    """A file or a program cannot be had, or a peer cannot run a model. The report gives the reason."""
