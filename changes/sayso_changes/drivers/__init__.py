"""All that differs between databases. Each database has one folder."""
