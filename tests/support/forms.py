"""Forms as a browser would send them, read from the page that the hub served."""

from html.parser import HTMLParser


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.values, self.open_name = [], {}, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "form":
            self.values = {}
            self.forms.append(self.values)
        elif tag == "input" and name and kind != "submit":
            ticks = kind in ("checkbox", "radio")
            if not ticks or "checked" in given:
                self.values[name] = given.get("value", "on" if ticks else "")
        elif tag in ("textarea", "select"):
            self.open_name = name
            self.values[name] = None if tag == "select" else ""
        elif tag == "option" and ("selected" in given or self.values.get(self.open_name) is None):
            self.values[self.open_name] = given.get("value") or ""

    def handle_data(self, data):
        if self.lasttag == "textarea" and self.open_name:
            self.values[self.open_name] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self.open_name = None


def form_in(html, *names, **values):
    """The first form that has these fields, and those values."""
    reader = _Reader()
    reader.feed(html)
    for form in reader.forms:
        if all(name in form for name in names) and values.items() <= form.items():
            return {name: value for name, value in form.items() if value is not None}
    raise AssertionError(f"No form with {names} {values}")


def filled(form, **changes):
    """None unticks a box."""
    return {name: value for name, value in (form | changes).items() if value is not None}
