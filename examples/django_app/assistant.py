"""The Sayso app. Its actions are ordinary Django code."""

import os

import django

import sayso.django
from sayso import App, Context, Ref, Refuse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.core.mail import send_mail  # noqa: E402
from shop.models import Address, Order  # noqa: E402

app = App()
sayso.django.install(app)

app.expose(User, columns=["id", "username", "email", "is_active"], aliases=["user"])
app.expose(Order, aliases=["order"])
app.expose(Address, aliases=["address"])


@app.action(preview=True, summary="Merge user {drop} into user {keep}")
def merge_users(ctx: Context, drop: Ref[User], keep: Ref[User]) -> None:
    """Move one user's orders, addresses and groups to another, and delete the first."""
    if drop == keep:
        raise Refuse("Those are the same user.")
    for order in drop.orders.all():
        order.user = keep
        order.save()
    drop.addresses.update(user=keep)
    keep.groups.add(*drop.groups.all())
    ctx.after_commit(tell_of_merge, to=keep.email, dropped=drop.username)
    drop.delete()


@app.action(preview=True, summary="Erase user {user}")
def erase_user(ctx: Context, user: Ref[User]) -> None:
    """Delete a user and their addresses. Their orders stay, with no owner."""
    if user.is_staff:
        raise Refuse("A member of staff cannot be erased.")
    user.delete()


@app.effect
def tell_of_merge(to: str, dropped: str) -> None:
    send_mail("Your accounts are merged", f"{dropped} is now part of this account.", None, [to])
