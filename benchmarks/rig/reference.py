"""A minimal FastAPI service on Postgres to compare speed with: a read is one query, a write one committed insert."""

import gc
import os
import sys
from pathlib import Path

import httpx
from fastapi import FastAPI
from pydantic import BaseModel
from sqlalchemy import BigInteger, Column, MetaData, Table, Text, create_engine, insert, text
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.rig.servers import Server


class Event(BaseModel):
    user: str
    venue: str


def create_reference() -> FastAPI:
    app = FastAPI()
    engine = create_engine(os.environ["REFERENCE_URL"].replace("postgresql:", "postgresql+psycopg:"), pool_size=16)
    reading = create_async_engine(engine.url, isolation_level="AUTOCOMMIT", pool_size=16)
    events = Table(
        "reference_events",
        MetaData(),
        Column("id", BigInteger, primary_key=True),
        Column("user", Text),
        Column("venue", Text),
    )
    events.create(engine, checkfirst=True)
    addition = insert(events)

    @app.get("/recommendations")
    async def read(user: str) -> list[dict[str, float]]:
        async with reading.connect() as connection:
            return [{"score": (await connection.execute(text("select 1"))).scalar_one()}] * 10

    @app.post("/checkins")
    def write(event: Event) -> Event:
        with engine.begin() as connection:
            connection.execute(addition, {"user": event.user, "venue": event.venue})
        return event

    gc.freeze()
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
