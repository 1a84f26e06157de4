import os
import re

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from sayso import App
from tests.support.http import ask, decide, wait
from tests.support.shop import call, set_email

EXAMPLES = int(os.environ.get("SAYSO_TEST_EXAMPLES", 5))  # for each operation
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_the_document_names_keys_and_sign_in_and_points_to_no_other_site():
    server = App().asgi()
    document = server.openapi()
    halt, submit = (document["paths"][path]["post"] for path in ("/v1/halt", "/v1/runs"))
    assert [[key["required"] for key in each["parameters"]] for each in (halt, submit)] == [
        [True],
        [False],
    ]
    assert halt["security"] and "security" not in document["paths"]["/readyz"]["get"]
    assert not re.search("https?://", str(document))
    assert {"/docs", "/redoc"}.isdisjoint(route.path for route in server.routes)


def test_generated_requests_get_no_500_and_only_documented_answers(site):
    token = site.token()
    ana = site.http(token)
    executed = ask(ana, set_email(1, "a@b.example"))
    decide(ana, executed)
    ids = [wait(ana, executed)["id"], ask(ana, call("record"))["id"], "unknown"]
    schema = schemathesis.openapi.from_dict(ana.get("/openapi.json").json())
    operations = [found.ok() for found in schema.get_all_operations()]
    # A halt goes last, since it stops what follows. The inbox's stream never ends.
    for operation in sorted(operations, key=lambda each: each.path == "/v1/halt"):
        if operation.path != "/v1/inbox/events":
            fuzz(operation, site.url, token, ids[::2] if "events" in operation.path else ids)


def fuzz(operation, url, token, run_ids):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(cases, st.sampled_from(run_ids), st.uuids())
    def try_one(case, run_id, key):
        if "run_id" in (case.path_parameters or {}):
            case.path_parameters["run_id"] = run_id
        if "until_ended" in (case.query or {}):
            case.query["wait"] = 0
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": f"{key}{operation.path}"}
        case.call_and_validate(base_url=url, headers=headers, checks=CHECKS)

    try_one()
