"""Approves price changes that match a price list, and leaves every other review to people."""

import csv
import os
import sys
from contextlib import suppress
from decimal import Decimal

from sayso import Approver, Change, Review, SaysoError


def read_prices(path: str) -> dict[int, Decimal]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        return {int(row["product_id"]): Decimal(row["price"]) for row in csv.DictReader(file)}


def sets_a_listed_price(change: Change, prices: dict[int, Decimal]) -> bool:
    after = change.after or {}
    return (
        (change.op, change.table, list(after)) == ("update", "product", ["price"])
        and not (change.hidden or change.generated or after["price"] is None)
        and Decimal(str(after["price"])) == prices.get(change.key["id"])
    )


def is_routine(review: Review, prices: dict[int, Decimal]) -> bool:
    """Judge the changes, never the intent: they are what will commit."""
    shows_everything = all(action.previewed for action in review.actions) and not review.tallies
    return (
        shows_everything
        and review.summary is None  # A review with a summary is too large to list its changes.
        and bool(review.changes)
        and all(sets_a_listed_price(change, prices) for change in review.changes)
    )


def main(price_list: str) -> None:
    prices = read_prices(price_list)
    with Approver(os.environ["SAYSO_REDIS_URL"], os.environ["SAYSO_TOKEN"]) as approver:
        for review in approver.reviews():
            if not is_routine(review, prices):
                print(f"{review.run_id} left for a person", flush=True)
                continue
            try:
                approver.approve(review, "It matches the price list.")
                print(f"{review.run_id} approved", flush=True)
            except SaysoError as error:  # someone was quicker, or a rule wants someone else
                print(f"{review.run_id} not approved: {error}", flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(sys.argv[1])
