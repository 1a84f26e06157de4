import uuid

from django.contrib.auth.models import User
from django.db import models


class Order(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="orders")
    total = models.DecimalField(max_digits=10, decimal_places=2)
    updated = models.DateTimeField(auto_now=True)


class Address(models.Model):
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="addresses")
    street = models.CharField(max_length=200)


class ErasureRequest(models.Model):
    run_id = models.CharField(max_length=40)
    received = models.DateTimeField(auto_now_add=True)
