"""A page's form, as a browser would hold and send it."""

from bs4 import BeautifulSoup


class OpenForm:
    """The form that has the named field. It keeps what the page showed, however long it stays open."""

    def __init__(self, client, path, field):
        self.client, self.path, self.field = client, path, field
        self._read(client.get(path))

    def save(self, **changes):
        """If the page comes back with errors, this is that page's form from then on."""
        values = {name: value for name, value in {**self.values, **changes}.items() if value is not False}
        response = self.client.post(self.path, values)
        if response.status_code == 200:
            self._read(response)
        return response

    def confirm(self, **changes):
        """Saves again if the page asks first."""
        response = self.save(**changes)
        return self.save() if response.status_code == 200 else response

    def _read(self, response):
        assert response.status_code == 200
        form = BeautifulSoup(response.text, "html.parser").find(attrs={"name": self.field}).find_parent("form")
        self.text, self.values = form.get_text(), {}
        for one in form.select("input[name], textarea[name], select[name]"):
            if one.name == "select":
                options = one.select("[selected]") or ([] if one.has_attr("multiple") else one.select("option")[:1])
                values = [option["value"] for option in options]
            elif one.name == "textarea":
                values = [one.get_text().removeprefix("\n").replace("\n", "\r\n")]
            elif one.get("type") in {"checkbox", "radio"}:
                values = [one.get("value", "on")] if one.has_attr("checked") else []
            else:
                values = [] if one.get("type") == "submit" else [one.get("value", "")]
            self.values.setdefault(one["name"], []).extend(values)
