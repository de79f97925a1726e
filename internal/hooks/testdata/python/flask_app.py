import os
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import psycopg2.extras
from flask import Flask, render_template, request
from sqlalchemy import create_engine
from sqlalchemy.orm import Session
from tables import first_books

app = Flask(__name__)
url = os.environ["DATABASE_URL"]
engine = create_engine(url.replace("postgres:", "postgresql:").replace("mysql:", "mysql+pymysql:").replace("sqlite:", "sqlite:/"))
threads = ThreadPoolExecutor(2)


@app.get("/header")
def header():
    return request.headers.get("Gaprof-Trace", "none")


@app.get("/jinja")
def jinja():
    with Session(engine) as session:
        return render_template("jinja.html", books=session.scalars(first_books(int(request.args["n"]))).all())


def author_name(number):
    connection = psycopg2.connect(url, connection_factory=psycopg2.extras.RealDictConnection)
    with connection, connection.cursor() as cursor:
        cursor.execute("SELECT name FROM authors WHERE id = %(id)s", {"id": number})  # site: threads
        name = cursor.fetchone()["name"]
    connection.close()
    return name


@app.get("/threads")
def in_threads():
    return " ".join(threads.map(author_name, range(1, int(request.args["n"]) + 1)))
