import os
from pathlib import Path

FOLDER = Path(__file__).parents[1]

SECRET_KEY = "only for this example"
DEBUG = True
ROOT_URLCONF = "shop.views"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "shop",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]

if "PGDATABASE" in os.environ:  # libpq reads PGHOST, PGUSER and the rest by itself.
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": FOLDER / "shop.db",
        # Sayso's workers write too, so a transaction takes the write lock as it begins.
        "OPTIONS": {"transaction_mode": "IMMEDIATE"},
        "TEST": {"NAME": FOLDER / "test.db"},
    }
DATABASES = {"default": database}

EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
