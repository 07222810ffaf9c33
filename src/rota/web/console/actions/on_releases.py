"""Rolling an estate back."""

from rota.web.console.actions.action import Action

ACTIONS: dict[str, Action] = {}
