import secrets
import uuid

from django.contrib.auth.models import User
from django.db import models


def new_code():
    return secrets.token_hex(6)


class Ticket(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tickets")
    title = models.CharField(max_length=80, unique=True)
    notes = models.TextField(blank=True)
    code = models.CharField(max_length=12, default=new_code)
    open = models.BooleanField(default=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    tags = models.JSONField(default=dict)
    due = models.DateTimeField(null=True)
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        db_table = "ticket"


class Incident(Ticket):
    severity = models.IntegerField(default=3)

    class Meta:
        db_table = "incident"
