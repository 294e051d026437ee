"""How a route reaches the service."""

from typing import Annotated

from fastapi import Depends, Request

from app.replica.service import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _without_a_thread(request: Request) -> Service:
    return service_of(request)


ServiceDep = Annotated[Service, Depends(_without_a_thread)]
