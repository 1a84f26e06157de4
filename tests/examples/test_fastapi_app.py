import json
from contextlib import closing

import httpx

from tests.examples.readme import Shell, steps


def test_a_ticket_starts_a_run_that_a_manager_approves_through_the_hosts_sign_on(tmp_path):
    start, open_ticket = steps("fastapi_app")
    with closing(Shell(tmp_path, "fastapi_app")) as shell:
        shell.run(start.replace("uvicorn", "uvicorn --no-access-log"))
        shell.wait_for("/sayso/readyz")
        answer, _, link = shell.run(open_ticket).partition("http")
        path = f"/sayso/v1/runs/{json.loads(answer)['run_id']}"
        as_a_page = {"Origin": shell.url, "X-Agent-Control-Intent": "mutate"}
        with httpx.Client(
            base_url=shell.url,
            headers=as_a_page,
            timeout=60,
            follow_redirects=True,
            trust_env=False,
        ) as browser:
            assert browser.get(path).status_code == 401
            browser.get(f"/sign-in/{shell.run('echo $ANA')}")
            review = browser.get(path, params={"wait": 30}).json()["review"]
            assert review["changes"][0]["after"] == {"refunded": "20.00"}

            def approve(key):
                decision = {"verdict": "approve", "digest": review["digest"], "reason": "Fine."}
                headers = {"Idempotency-Key": key}
                return browser.post(f"{path}/decisions", json=decision, headers=headers)

            assert approve("as-ana").status_code == 403
            console = browser.get(f"http{link}")
            assert (console.url.path, console.status_code) == ("/sayso/", 200)
            assert approve("as-bo").is_success
            run = browser.get(path, params={"wait": 30}).json()
            assert (run["requester"], run["result"]["receipt"]["approvers"]) == ("ana", ["bo"])

            again = browser.post("/tickets", json={"reference": "T-1", "text": "show orders"})
            assert again.status_code == 409
            assert len(browser.get("/sayso/v1/runs").json()["runs"]) == 1


def test_its_own_tests_pass_and_never_create_its_database(tmp_path):
    with closing(Shell(tmp_path, "fastapi_app")) as shell:
        assert "2 passed" in shell.run("pytest -q")
    assert not list(shell.folder.glob("*.db"))
