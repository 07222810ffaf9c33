import pytest

from support.api import Api, Server
from support.virtual import VirtualSite


@pytest.fixture(scope="session")
def api_server():
    made = Server()
    yield made
    made.close()


@pytest.fixture
def api(api_server, tmp_path):
    """On SQLite, where the database makes no difference."""
    made = Api(api_server, VirtualSite(str(tmp_path / "rota.db"), tmp_path))
    yield made
    made.close()
    made.site.database.close()


@pytest.fixture
def each_api(api_server, site):
    """On each database."""
    made = Api(api_server, site)
    yield made
    made.close()
