from assistant import app
from django.contrib.auth.decorators import login_required
from django.db import connection, transaction
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from sayso import Call
from shop.models import ErasureRequest


@login_required
@require_POST
def erase_me(request):
    """The request is on file if and only if its run starts."""
    client = app.client(f"user-{request.user.pk}")
    erase = Call(name="erase_user", arguments={"user": request.user.pk})
    with transaction.atomic():
        run = client.submit(actions=[erase], db=connection)
        ErasureRequest.objects.create(run_id=run.id)
    return JsonResponse({"run_id": run.id}, status=202)


urlpatterns = [path("erase-me", erase_me)]
