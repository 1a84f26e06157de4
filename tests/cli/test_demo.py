import re
import subprocess

import httpx

from sayso import Client
from sayso.demo.shop import THINGS_TO_TRY


def test_the_demo_does_what_it_says_and_ignores_real_settings(sayso, closed_port, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(sayso.folder))
    elsewhere = f"127.0.0.1:{closed_port}"
    demo = sayso.start(
        "demo", database_url=f"postgresql://{elsewhere}/real", redis_url=f"redis://{elsewhere}"
    )
    demo.expect("Ctrl-C")
    link, *commands = re.findall(r"^  (\S.*)$", demo.stdout, re.MULTILINE)
    assert httpx.get(link, follow_redirects=True).status_code == 200

    pasted = subprocess.run(
        ["/bin/sh", "-e", "-c", "\n".join(commands[:5])],
        env={"PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Committed, as approved by you: 3 rows updated." in pasted.stdout, pasted
    assert "Thimble cups" in pasted.stdout

    with Client(demo.url, demo.expect(r"SAYSO_TOKEN=(\S+)")) as client:
        _, refund, delete, stock, price, rise, merge, total = map(client.ask, THINGS_TO_TRY)
        assert [change.table for change in refund.review.changes] == ["orders", "refund"]
        assert client.wait(client.approve(refund)).state == "executed"
        assert client.wait(client.approve(merge)).state == "executed"
    assert [change.after["price"] for change in rise.review.changes] == ["18.90", "75.60"]
    assert [(c.op, c.table) for c in merge.review.changes] == [
        ("update", "orders"),
        ("delete", "customer"),
    ]
    totals = dict(map(dict.values, total.result.records))
    assert (totals["new"], totals["delivered"]) == ("31.50", "231.50")
    assert [change.cause for change in delete.review.changes] == [None, "c1", "c1"]
    assert stock.state == "executed"
    assert "fall by half" in price.error.message

    assert demo.stop() == 0
    assert demo.stderr == ""
    assert list(sayso.folder.iterdir()) == []
