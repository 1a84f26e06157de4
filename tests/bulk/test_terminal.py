import csv
import io

from sayso.cli.spreadsheet import write_csv
from sayso.cli.views.run import run_lines
from tests.bulk.support import ROWS


def test_a_large_review_fits_a_screen_and_its_csv_stays_text(warehouse, capfd):
    warehouse.start().sql("UPDATE item SET name = '=1+1' WHERE id = 2100")
    run = warehouse.ask()
    lines = [line.plain for line in run_lines(run)]
    assert len(lines) < 30
    assert any("total 25,990.00 → 28,589.00 (+2,599.00)" in line for line in lines)

    write_csv(lambda **query: warehouse.client.changes(run, **query))
    rows = list(csv.DictReader(io.StringIO(capfd.readouterr().out)))
    assert (len(rows), rows[-1]["label"], rows[-1]["after"]) == (ROWS, "'=1+1", "11.00")

    done = warehouse.approve(run, without=["c1"])
    assert "The approval left out 1 of the rows." in [line.plain for line in run_lines(done)]
