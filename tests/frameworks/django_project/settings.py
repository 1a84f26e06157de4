import os

from sqlalchemy import make_url

url = make_url(os.environ["DATABASE_URL"])
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", __package__]
if url.host:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": url.database,
            "USER": url.username,
            "HOST": url.host,
            "PORT": url.port,
            "OPTIONS": {"options": "-c timezone=Asia/Tokyo"},  # as on a server that is not in UTC
        }
    }
    INSTALLED_APPS.append("django.contrib.postgres")
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": url.database,
            "OPTIONS": {"transaction_mode": "IMMEDIATE"},
            "TEST": {"NAME": f"{url.database}.test"},
        }
    }
MIGRATION_MODULES = {"auth": None, "contenttypes": None}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SECRET_KEY = "for tests"
