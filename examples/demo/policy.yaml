rules:
  - forbid: {package: db, version: ">=1.1"}
    because: the storage team has not certified it
  - require: {package: mail, other: search}
    because: mail has to be searchable
