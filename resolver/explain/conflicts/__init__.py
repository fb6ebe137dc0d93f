"""The narrator turns a cause into statements, which are data. The other modules word them."""
