"""Users and tokens."""

from collections.abc import Sequence

from rota import operations
from rota.client.base import Base
from rota.model.views import AccountView, Issued, Role

Globs = Sequence[str] | None


class AccountMethods(Base):
    def tokens(self) -> list[AccountView]:
        return self._do(operations.accounts.manage.list_tokens)

    def create_token(
        self,
        name: str,
        role: Role,
        *,
        jobs: Globs = None,
        signals: Globs = None,
        expires_in: str | None = None,
    ) -> Issued:
        return self._do(
            operations.accounts.manage.create_token, name, role, jobs, signals, expires_in
        )

    def rotate_token(self, name: str, *, expires_in: str | None = None) -> Issued:
        """The old secret stops working. The token keeps its rights, runs and schedules."""
        return self._do(operations.accounts.manage.rotate_token, name, expires_in)

    def revoke_token(self, name: str) -> None:
        self._do(operations.accounts.manage.revoke_token, name)

    def users(self) -> list[AccountView]:
        return self._do(operations.accounts.manage.list_users)

    def add_user(
        self,
        name: str,
        role: Role,
        *,
        password: str | None = None,
        jobs: Globs = None,
        signals: Globs = None,
    ) -> AccountView:
        return self._do(operations.accounts.manage.add_user, name, role, password, jobs, signals)

    def change_user(
        self,
        name: str,
        *,
        role: Role | None = None,
        password: str | None = None,
        jobs: Globs = None,
        signals: Globs = None,
    ) -> AccountView:
        return self._do(operations.accounts.manage.change_user, name, role, password, jobs, signals)

    def remove_user(self, name: str) -> None:
        self._do(operations.accounts.manage.remove_user, name)

    def sign_in_link(self, name: str) -> Issued:
        """Its `secret` is a path, to follow the console's address."""
        return self._do(operations.accounts.manage.sign_in_link, name)
