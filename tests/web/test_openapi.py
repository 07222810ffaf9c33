"""The document is true, and no request that schemathesis makes from it is a server error."""

import os

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from support.api import say

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("ROTA_TESTS_FUZZ_EXAMPLES", 6))  # for each route, on SQLite
# Made-up names find nothing, so most requests get some of these in their place.
REAL = {
    "run": ["1", "2", "3"],
    "job": ["report", "close"],
    "schedule": ["payroll"],
    "blackout": ["freeze"],
    "user": ["bo"],
    "queue": ["default"],
    "date": ["2027-01-04"],
    "from": ["2027-01-04"],
    "to": ["2027-01-05"],
}


def operations_in(document):
    return [each for methods in document["paths"].values() for each in methods.values()]


def test_the_document_promises_only_what_happens(api):
    document = api.http.get("/openapi.json").json()
    schemathesis.openapi.from_dict(document).validate()
    operations = operations_in(document)
    assert len({each["operationId"] for each in operations}) == len(operations)
    assert "ValidationError" not in document["components"]["schemas"]
    for each in operations:
        assert "422" not in each["responses"]
        if each["operationId"] != "get_healthz":
            assert each["security"] == [{"token": []}]
            assert list(each["responses"]["4XX"]["content"]) == ["application/json"]


def confine(values, file):
    """Nothing that is made up may name a file or a function."""
    if isinstance(values, dict):
        for key in list(values):
            if key == "paths":
                values[key] = [str(file)]
            elif str(key).startswith("listeners"):
                del values[key]
            else:
                confine(values[key], file)


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(each_api, monkeypatch):
    api, site = each_api, each_api.site
    say(site, site.start("report"), 0, b"a log\n")
    site.end(1, 1)
    api.callback_token()
    site.start("close")
    site.client.add_user("bo", "submitter")
    site.client.add_blackout("freeze", from_="2027-05-01", to="2027-05-02")
    api.app.state.stopping = lambda: True  # so that streams end
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    on_sqlite = not site.database.dialect.name.startswith("postgres")
    document = api.http.get("/openapi.json").json()
    for each in operations_in(document):
        each.pop("security", None)  # or many of its requests would stop at a 401
    schema, statuses = schemathesis.openapi.from_dict(document), []

    def fuzz(operation):
        modes = list(GenerationMode) if on_sqlite else [GenerationMode.POSITIVE]
        count = EXAMPLES if on_sqlite else EXAMPLES // 2

        @settings(max_examples=count, phases=[Phase.generate])
        @given(st.one_of(*map(operation.as_strategy, modes)), st.randoms(use_true_random=False))
        def attempt(case, chance):
            for values in (case.path_parameters, case.query, case.body):
                confine(values, site.folder / "jobs.yaml")
                for key in sorted(REAL.keys() & values) if isinstance(values, dict) else ():
                    if chance.random() < 0.8:
                        values[key] = chance.choice(REAL[key])
            answer = case.call(base_url=api.url, headers=api.headers("admin"))
            case.validate_response(answer, checks=CHECKS)
            statuses.append(answer.status_code)

        attempt()

    found = [each.ok() for each in schema.get_all_operations()]
    assert len(found) == len(operations_in(document))
    for operation in sorted(found, key=lambda each: each.method.upper() == "DELETE"):
        fuzz(operation)
    assert statuses.count(200) > len(found) and 401 not in statuses
