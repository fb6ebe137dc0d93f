def as_html(status: object) -> str:
    return ""
