import re
from contextlib import closing

from sqlalchemy import make_url

from tests.examples.readme import Shell, steps


def test_the_readme_merges_two_users_and_erases_one(tmp_path):
    start, ask = steps("django_app")
    with closing(Shell(tmp_path, "django_app")) as shell:
        shell.run(start.replace("sayso up", "sayso up >/dev/null"))
        shell.wait_for("/readyz")
        reviews = shell.run(ask)
        assert "tell of merge" in reviews and "19 Harbour Row" in reviews
        for run_id in set(re.findall(r"sayso approve (\w+)", reviews)):
            shell.run(f"sayso approve {run_id} --yes")
        left = "print(*User.objects.values_list('username', flat=True), Address.objects.get().user)"
        assert shell.run(f'python manage.py shell -v 0 -c "{left}"') == "ana ana"


def test_its_own_tests_pass_on_postgresql(tmp_path, postgres_url):
    url = make_url(postgres_url)
    server = {"PGHOST": url.host, "PGPORT": str(url.port), "PGUSER": url.username}
    with closing(Shell(tmp_path, "django_app", PGDATABASE=url.database, **server)) as shell:
        assert "Ran 2 tests" in shell.run("python manage.py test 2>&1")
