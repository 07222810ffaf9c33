"""Definition files, and the jobs that they define."""

from rota import operations
from rota.client.base import Base, Path
from rota.model.views import (
    Applied,
    JobView,
)


class DefinitionMethods(Base):
    def apply(self, *paths: Path, take_over: bool = False, dry_run: bool = False) -> Applied:
        """Make the site match these files and folders: all of it, or on an error nothing."""
        if dry_run:
            return self._do(operations.definitions.files.check, paths, take_over)
        return self._do(operations.definitions.files.apply, paths, take_over)

    def check(self, *paths: Path) -> Applied:
        """What `apply` would do. Raises `DefinitionError` with every problem."""
        return self._do(operations.definitions.files.check, paths)

    def jobs(self, *, retired: bool = False) -> list[JobView]:
        """With `retired`, also the last version of each job that has left its source."""
        return self._do(operations.definitions.jobs.list_jobs, retired)

    def job_versions(self, name: str) -> list[JobView]:
        """Every version, oldest first, even of a job that is retired."""
        return self._do(operations.definitions.jobs.job_versions, name)

    def set_log_level(self, job: str, level: str) -> JobView:
        """For the job's runs from now on, until its entry in its file changes."""
        return self._do(operations.definitions.jobs.set_log_level, job, level)
