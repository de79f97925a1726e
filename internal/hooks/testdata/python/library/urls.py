import time
from urllib.request import urlopen

from django.db import connection, transaction
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.text import slugify
from rest_framework import generics, serializers

from .models import Book


def books(request):
    return Book.objects.exclude(title="hidden").order_by("id")[: int(request.GET["n"])]


def header(request):
    return HttpResponse(request.headers.get("Gaprof-Trace", "none"))


def cpu(request):
    return HttpResponse(time.process_time_ns())


def loop(request):
    return HttpResponse([book.author_name() for book in books(request)])


def page(request):
    with transaction.atomic():
        return render(request, "page.html", {"books": books(request)})


def stream(request):
    return StreamingHttpResponse(book.author.name for book in books(request))  # site: stream


def call(request):
    return HttpResponse(urlopen(request.GET["url"]).read())  # site: call


def lock(request):
    connection.cursor().execute("SELECT pg_advisory_xact_lock(1)")  # site: lock
    return HttpResponse()


def spin(request):
    for _ in range(1500):
        slugify("é " * 1000)
    return HttpResponse()


class Unprintable(str):
    def __str__(self):
        raise ValueError("hidden")


def fault(request):
    with connection.cursor() as cursor:
        cursor.execute(Unprintable("SELECT 1"))
        return HttpResponse(cursor.fetchone())


class BookSerializer(serializers.Serializer):
    title = serializers.CharField()
    author = serializers.CharField(source="author.name")  # site: serializer


class BookList(generics.ListAPIView):
    serializer_class = BookSerializer

    def get_queryset(self):
        return books(self.request)


urlpatterns = [path(view.__name__, view) for view in (header, cpu, loop, page, stream, call, lock, spin, fault)]
urlpatterns.append(path("serializer", BookList.as_view()))
