"""Valid and invalid requests that schemathesis generates from the OpenAPI schema."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from harness import StandIn, bearer, text_pairs, tokens

pytestmark = pytest.mark.slow

EXAMPLES = 15


@pytest.mark.both_stores
def test_no_request_meets_a_server_error(start, tmp_path, store_url):
    """The expert is a model, so that any text is a valid pair and requests get as far as the store."""
    api = start([StandIn()], tokens=tokens(tmp_path, admin="admin"), audit={"rate": 0.5})
    api.http.headers.update(bearer("admin"))
    api.import_pairs(text_pairs(100))
    api.traffic([text_pairs(1)[0] | {"id": "0"}])
    api.post("/v1/imports", {"random": True})
    schema = schemathesis.openapi.from_dict(api.http.get("/openapi.json").json())
    checks = [not_a_server_error, response_schema_conformance, status_code_conformance]
    statuses = set()
    for operation in (parsed.ok() for parsed in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:

            @given(operation.as_strategy(generation_mode=mode))
            @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
            def send(case):
                answer = case.call(base_url=api.url, headers=bearer("admin"), proxies={"no_proxy": "*"})
                statuses.add(answer.status_code)
                case.validate_response(answer, checks=checks)

            try:
                send()
            except Unsatisfiable:
                assert mode.is_negative  # The operation takes no input that could be wrong.
    assert statuses >= {200, 404, 409, 422}
    assert api.http.get("/-/healthy").status_code == 200
