"""The least that a FastAPI route on Postgres can do: one query, or one committed insert."""

import os
import sys
from pathlib import Path

import httpx
from fastapi import FastAPI
from pydantic import BaseModel
from sqlalchemy import BigInteger, Column, MetaData, Table, Text, bindparam, create_engine, insert, select

from app.db.tables import users
from benchmarks.rig.servers import Server


class Event(BaseModel):
    user: str
    venue: str


def create_reference() -> FastAPI:
    app = FastAPI()
    engine = create_engine(os.environ["REFERENCE_URL"].replace("postgresql:", "postgresql+psycopg:"), pool_size=16)
    reading = engine.execution_options(isolation_level="AUTOCOMMIT")
    events = Table(
        "reference_events",
        MetaData(),
        Column("id", BigInteger, primary_key=True),
        Column("user", Text),
        Column("venue", Text),
    )
    events.create(engine, checkfirst=True)
    query = select(users.c.revision).where(users.c.id == bindparam("user"))
    addition = insert(events)

    @app.get("/recommendations")
    def read(user: str) -> dict[str, int | None]:
        with reading.connect() as connection:
            return {"revision": connection.scalar(query, {"user": user})}

    @app.post("/checkins")
    def write(event: Event) -> Event:
        with engine.begin() as connection:
            connection.execute(addition, {"user": event.user, "venue": event.venue})
        return event

    return app


class Reference(Server):
    def __init__(self, database_url: str) -> None:
        super().__init__()
        self.env = os.environ | {"REFERENCE_URL": database_url, "PYTHONPATH": str(Path(__file__).parents[2])}

    def start(self) -> None:
        command = [
            sys.executable,
            "-m",
            "uvicorn",
            f"{__name__}:create_reference",
            "--factory",
            "--no-access-log",
            "--port",
            str(self.port),
        ]
        self.launch(command, lambda: "Uvicorn running" in self.log(), env=self.env)
        httpx.get(f"http://127.0.0.1:{self.port}/recommendations?user=warm", trust_env=False).raise_for_status()
