"""The helpdesk's routes, with Sayso's API and console under /sayso."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from assistant import sayso
from fastapi import Body, Depends, FastAPI, HTTPException
from fastapi.responses import RedirectResponse
from helpdesk import Sessions, Staff, Ticket, signed_in
from sqlalchemy.exc import IntegrityError

from sayso import SaysoError
from sayso.server.application import create_server


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    with sayso:  # FastAPI does not run the lifespan of a mounted app
        yield


api = FastAPI(lifespan=lifespan)
api.mount("/sayso", create_server(sayso))


@api.get("/sign-in/{key}")
def sign_in(key: str) -> RedirectResponse:
    response = RedirectResponse("/sayso/")
    response.set_cookie("helpdesk", key, httponly=True)
    return response


@api.post("/tickets", status_code=201)
def open_ticket(
    reference: Annotated[str, Body()],
    text: Annotated[str, Body()],
    staff: Annotated[Staff | None, Depends(signed_in)],
) -> dict[str, str]:
    if staff is None:
        raise HTTPException(401, "Sign in first.")
    try:
        # One transaction, so there is never a ticket without its run, nor a run without its ticket.
        with Sessions.begin() as db:
            run = sayso.client(staff.name, roles=[staff.role]).submit(text, db=db)
            db.add(Ticket(reference=reference, run_id=run.id))
    except IntegrityError:
        raise HTTPException(409, "That reference is taken.") from None
    except SaysoError as error:
        raise HTTPException(400, error.message) from None
    return {"run_id": run.id}
