"""Filling in a page's form over plain HTTP, as a browser with no scripts would."""

from html.parser import HTMLParser


class Form(HTMLParser):
    """The first form on the page whose address holds `action`. `unticked` names its queries."""

    def __init__(self, page, action="/entries/"):
        super().__init__()
        self.action, self.fields, self.unticked = None, {}, []
        self._wanted, self._inside, self._select = action, False, None
        self.feed(page.text)
        assert self.action, page.text

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self._inside = not self.action and self._wanted in given.get("action", "")
            self.action = given["action"] if self._inside else self.action
        elif self._inside and tag == "select":
            self._select = given["name"]
        elif self._inside and tag == "option" and "selected" in given:
            self.fields[self._select] = given["value"]
        elif self._inside and tag == "input":
            if given.get("type") in ("checkbox", "radio") and "checked" not in given:
                self.unticked += [given["name"]] * given["name"].startswith("entry.")
            else:
                self.fields[given["name"]] = given.get("value", "on")

    def send(self, visitor, changes=None):
        return visitor.post(self.action, data=self.fields | (changes or {}))

    def answer(self, visitor, answer="on"):
        """Gives this answer to every question that the form asks."""
        return self.send(visitor, dict.fromkeys(self.unticked, answer))
