import os
from urllib.parse import urlparse

url = urlparse(os.environ["DATABASE_URL"])
if url.scheme == "mysql":
    import pymysql

    pymysql.install_as_MySQLdb()

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends." + {"postgres": "postgresql", "mysql": "mysql", "sqlite": "sqlite3"}[url.scheme],
        "NAME": url.path if url.scheme == "sqlite" else url.path[1:],
        "USER": url.username,
        "PASSWORD": url.password,
        "HOST": url.hostname,
        "PORT": url.port,
        "CONN_MAX_AGE": 600,
    }
}
ALLOWED_HOSTS = ["*"]
INSTALLED_APPS = ["library"]
REST_FRAMEWORK = {"UNAUTHENTICATED_USER": None, "DEFAULT_AUTHENTICATION_CLASSES": []}
ROOT_URLCONF = "library.urls"
SECRET_KEY = "test"
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
