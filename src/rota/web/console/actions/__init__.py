"""Every button of the console, by name."""

from rota.web.console.actions import (
    on_accounts,
    on_approvals,
    on_dates,
    on_releases,
    on_runs,
    on_signals,
    on_the_site,
)

ACTIONS = on_runs.ACTIONS | on_signals.ACTIONS | on_the_site.ACTIONS | on_accounts.ACTIONS
ACTIONS |= on_approvals.ACTIONS | on_dates.ACTIONS | on_releases.ACTIONS
