import json
import runpy
from contextlib import closing

import pytest
from sqlalchemy import text

from sayso import Context, from_toml
from sayso.testing import call
from tests.examples.readme import EXAMPLES, Shell, steps


def update(id, **values):
    return call("update_product", where=[{"column": "id", "op": "eq", "value": id}], set=values)


def restock(ctx: Context) -> None:
    """Restock everything, with no preview."""
    ctx.db.execute(text("UPDATE product SET stock = 99"))


def test_the_bot_approves_a_listed_price_and_leaves_another(tmp_path, real_redis_url):
    with closing(Shell(tmp_path, "no_code", SAYSO_REDIS_URL=real_redis_url)) as shell:
        shell.run(steps("no_code")[0])
        shell.wait_for("/readyz")
        said = shell.run("\n".join(steps("approver_bot")))
        shell.run("sayso inbox --all --json > runs")  # the bot prints to this terminal too
    listed, other = json.loads((shell.folder / "runs").read_text())["runs"]
    assert listed["result"]["receipt"]["approvers"] == ["price-bot"]
    assert other["state"] == "parked"
    assert f"{other['id']} left for a person" in said


@pytest.mark.parametrize(
    ("batch", "routine"),
    [
        ([update(1, price="32.5"), update(2, price=19)], True),
        ([update(1, price="32.5"), update(2, price="32.5")], False),
        ([update(1, price="32.5", name="Pot")], False),
        ([update(1, price="32.5"), call("restock")], False),
        ([call("create_product", values={"name": "Pot", "price": 19, "stock": 1})], False),
    ],
)
def test_only_a_batch_of_nothing_but_listed_prices_is_routine(sayso_sandbox, batch, routine):
    bot = runpy.run_path(EXAMPLES / "approver_bot/bot.py")
    app = from_toml(EXAMPLES / "no_code/sayso.toml")
    app.action(restock)
    box = sayso_sandbox(app, schema=(EXAMPLES / "no_code/shop.sql").read_text())
    prices = bot["read_prices"](EXAMPLES / "approver_bot/prices.csv")
    assert bot["is_routine"](box.submit(*batch).review, prices) is routine
