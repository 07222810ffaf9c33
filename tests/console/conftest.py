import pytest

from support.api import Api, Server
from support.console import signed_in
from support.virtual import VirtualSite


@pytest.fixture(scope="session")
def console_server():
    made = Server()
    yield made
    made.close()


@pytest.fixture
def api(console_server, tmp_path):
    """On SQLite, where the database makes no difference."""
    made = Api(console_server, VirtualSite(str(tmp_path / "rota.db"), tmp_path))
    yield made
    made.close()
    made.site.database.close()


@pytest.fixture
def admin(api):
    return signed_in(api, "admin")


@pytest.fixture
def operator(api):
    return signed_in(api, "operator")
