import os

import httpx
import psycopg
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, StreamingResponse
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from tables import Author, first_books

app = FastAPI(default_response_class=PlainTextResponse)
database = os.environ["DATABASE_URL"]
engine = create_async_engine(database.replace("postgres:", "postgresql+asyncpg:").partition("?")[0], connect_args={"ssl": False})
BY_ID = "SELECT name FROM authors WHERE id = %s AND name NOT LIKE 'hidden%%'"


@app.get("/header")
async def header(request: Request):
    return request.headers.get("Gaprof-Trace", "none")


@app.get("/asyncpg")
async def through_asyncpg(n: int):
    names = ""
    async with AsyncSession(engine) as session:
        for book in (await session.scalars(first_books(n))).all():
            names += (await session.get(Author, book.author_id)).name  # site: asyncpg
    return names


@app.get("/psycopg")
def through_psycopg(n: int):
    with psycopg.connect(database) as connection:
        return " ".join(connection.execute(BY_ID, [i + 1]).fetchone()[0] for i in range(n))  # site: psycopg


@app.get("/async-stream")
async def stream(n: int):
    async def names():
        async with await psycopg.AsyncConnection.connect(database) as connection:
            for i in range(n):
                cursor = await connection.execute(BY_ID, [i + 1])  # site: async-stream
                yield (await cursor.fetchone())[0]

    return StreamingResponse(names())


@app.get("/httpx")
async def through_httpx(url: str):
    async with httpx.AsyncClient(trust_env=False) as client:
        return (await client.get(url)).text  # site: httpx
