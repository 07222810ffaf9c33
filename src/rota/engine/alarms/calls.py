"""Finds the calls below a chain that must start by a time of day."""

from rota.engine.definitions.callees import callees
from rota.engine.definitions.parsed import JobRef
from rota.engine.site_view import SiteView
from rota.model.jobs import Job


def timed_calls(site: SiteView, chain: JobRef) -> dict[str, tuple[Job, int]]:
    """By job name: its definition, and the index of the chain's last step that leads to it."""
    catalog, key = site.catalog, ("timed calls", chain.name, chain.version, chain.revision)
    if key not in catalog.memo:
        found = {}
        for index, step in enumerate(chain.spec.steps):
            for call in step.all_calls:
                first = (
                    catalog.called_or_remains(call.job, chain)
                    if call.job
                    else chain.within(step.path(call))
                )
                for job in (first, *callees(catalog, first, handlers=False)):
                    if isinstance(job.spec.start_by, str):
                        found[job.name] = job.spec, index
        catalog.memo[key] = found
    return catalog.memo[key]  # type: ignore[no-any-return]
