"""What Sayso may do in the helpdesk, and who may approve it."""

from decimal import Decimal

from fastapi import Request
from helpdesk import Order, Sessions, Staff, signed_in

from sayso import Acting, App, Context, Principal, Ref, Refuse, Ruling, Step, confirm


def authenticate(request: Request) -> Principal | None:
    if (staff := signed_in(request)) is None:
        return None
    scopes = ["submit", "read", "approve"] if staff.role == "manager" else ["submit", "read"]
    return Principal(name=staff.name, roles=[staff.role], scopes=scopes)


def still_on_staff(acting: Acting) -> bool:
    """Asked again at commit, of the requester and of each approver."""
    with Sessions() as db:
        staff = db.get(Staff, acting.name)
        return staff is not None and staff.active


sayso = App(sessionmaker=Sessions, authenticate=authenticate, standing=still_on_staff)
sayso.expose(Order)


@sayso.action(preview=True)
def refund(ctx: Context, order: Ref[Order], amount: Decimal) -> None:
    """Refund part of an order."""
    if not 0 < amount <= order.total - order.refunded:
        raise Refuse(f"A refund must be over 0 and at most {order.total - order.refunded}.")
    order.refunded += amount


@sayso.policy
def refunds_need_a_manager(step: Step) -> Ruling | None:
    return confirm(by=["manager"], expires="4h") if step.name == "refund" else None
