"""A running hub's pages, without a browser."""

from tests.support.hub import browser


class Pages:
    """Signed in by `open`, whose options it takes. Paths are below the profile's page."""

    def __init__(self, hub, *options):
        self.http = browser()
        landing = self.http.get(hub.sign_in_link(*options))
        assert landing.ok, landing.text
        self.url = landing.url

    def get(self, path=""):
        response = self.http.get(self.url + path)
        assert response.ok, response.text
        return response.text

    def post(self, path, *, files=None, **fields):
        token = next(cookie.value for cookie in self.http.cookies if cookie.name.endswith("csrftoken"))
        response = self.http.post(self.url + path, fields | {"csrfmiddlewaretoken": token}, files=files)
        assert response.ok, response.text
        return response
