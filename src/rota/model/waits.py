"""The paths of files that are waited for."""


def is_relative(path: str) -> bool:
    """Whether it counts from the job's folder, and not from the top or from a home."""
    return not path.startswith(("/", "~"))
