"""Sayso beside its peers: several rounds of `peers/run.sh`, their medians, and a plot."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
NAMES = {
    "sayso": "Sayso, reviewed",
    "sayso_sentence": "Sayso, sentence",
    "sayso_plain": "Sayso, no preview",
    "langgraph": "LangGraph",
    "dbos": "DBOS",
    "temporal": "Temporal",
}
COLUMNS = (
    "runs/s, instant model",
    "CPU ms a run",
    "submit to parked, p50 ms",
    "approve to commit, p50 ms",
    "runs/s, 1 s model",
)


def one_round(peers: list[str], environment: dict[str, str]) -> dict[str, list[float]]:
    table = subprocess.run(
        [HERE / "peers/run.sh", *peers],
        env=environment,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    print(table, file=sys.stderr)
    rows = [re.split(r"\s*\|\s*", line.strip("| ")) for line in table.splitlines()[2:]]
    return {name: [float(cell.split("/")[0]) for cell in cells] for name, *cells in rows}


def table(medians: dict[str, list[float]]) -> str:
    lines = [f"| | {' | '.join(COLUMNS)} |", "|---" * (len(COLUMNS) + 1) + "|"]
    for peer, (fast, cpu, park, commit, slow) in medians.items():
        cells = f"{fast:.0f} | {cpu:.1f} | {park:.1f} | {commit:.1f} | {slow:.0f}"
        lines.append(f"| {NAMES[peer]} | {cells} |")
    return "\n".join(lines)


def ratios(medians: dict[str, list[float]]) -> str:
    """Compare each of Sayso's paths with the peer that is best at each figure."""
    ours = {name: row for name, row in medians.items() if name.startswith("sayso")}
    if not (peers := [row for name, row in medians.items() if name not in ours]):
        return ""
    fast, slow = (max(row[column] for row in peers) for column in (0, 4))
    latency = min(row[2] + row[3] for row in peers)
    return "".join(
        f"\n{NAMES[name]}: {row[0] / fast:.2f} times the best peer's runs/s, "
        f"{row[4] / slow:.2f} times with the 1 s model, "
        f"and {(row[2] + row[3]) / latency:.2f} times its idle latency."
        for name, row in ours.items()
    )


def plot(medians: dict[str, list[float]]) -> str:
    panels = {
        "runs/s, instant model": lambda row: row[0],
        "runs/s, 1 s model": lambda row: row[4],
        "CPU ms a run (less is better)": lambda row: row[1],
        "idle latency, ms (less is better)": lambda row: row[2] + row[3],
    }
    height = 40 + 24 * len(medians)
    parts = [f'<rect width="720" height="{2 * height + 10}" fill="white"/>']
    for place, (title, pick) in enumerate(panels.items()):
        left, top = 10 + 360 * (place % 2), height * (place // 2)
        parts.append(f'<text x="{left}" y="{top + 24}" font-weight="bold">{title}</text>')
        most = max(map(pick, medians.values()))
        for line, (peer, row) in enumerate(medians.items()):
            y, width = top + 34 + 24 * line, 175 * pick(row) / most
            colour = "#2459d6" if peer.startswith("sayso") else "#b4bac4"
            figure = f"{pick(row):.0f}" if most > 100 else f"{pick(row):.1f}"
            parts += [
                f'<text x="{left}" y="{y + 13}">{NAMES[peer]}</text>',
                f'<rect x="{left + 120}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
                f'<text x="{left + 126 + width:.0f}" y="{y + 13}">{figure}</text>',
            ]
    size = f'width="720" height="{2 * height + 10}" font-family="sans-serif" font-size="13"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n' + "\n".join(parts) + "\n</svg>\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", default=list(NAMES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--delay", default="", metavar="MS", help="added to each round trip")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.chmod(work, 0o711)  # PostgreSQL's user must be able to enter it
        project = str(HERE.resolve().parent)
        environment = {"WORK": work, **os.environ, "PROJECT": project, "DELAY_MS": options.delay}
        rounds = [one_round(options.peers, environment) for _ in range(options.rounds)]
    medians = {
        peer: list(map(statistics.median, zip(*(each[peer] for each in rounds), strict=True)))
        for peer in options.peers
    }
    print(table(medians), ratios(medians), sep="\n")
    if options.plot:
        options.plot.write_text(plot(medians))


if __name__ == "__main__":
    main()
