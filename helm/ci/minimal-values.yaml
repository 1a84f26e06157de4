# The least that installs: an image, a sayso.toml, and a Secret named sayso.
image:
  repository: registry.example.com/sayso
config: |
  [tables.customer]
  operations = ["find", "update"]
  hide = ["tax_id"]
