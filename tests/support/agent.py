from memories.store import tokens


class Agent:
    """Calls the API in process with a member's token, as the bridge would."""

    def __init__(self, client, by, **place):
        self.client, self.by, self.place = client, by, place
        self.token = tokens.issue(by=by)

    def at(self, **place):
        return Agent(self.client, self.by, **(self.place | place))

    def send(self, method, path, **fields):
        fields = self.place | fields
        options = {"headers": {"Authorization": f"Bearer {self.token}"}}
        if method in ("get", "delete"):
            options["query_params"] = fields
        else:
            options |= {"data": fields, "content_type": "application/json"}
        return getattr(self.client, method)(f"/api/v1{path}", **options)

    def call(self, method, path, **fields):
        response = self.send(method, path, **fields)
        assert response.status_code < 300, response.content.decode()
        return response.json()

    def section(self, **fields):
        return self.call("get", "/section", **fields)["text"]

    def recall(self, message, **fields):
        return self.call("post", "/recall", message=message, **fields)

    def recalled(self, message, **fields):
        return [memory["text"] for memory in self.recall(message, **fields)["memories"]]

    def save(self, text, **fields):
        return self.call("post", "/memories", text=text, **fields)

    def search(self, q, **fields):
        return [memory["text"] for memory in self.call("get", "/memories", q=q, **fields)["memories"]]

    def tool(self, name, **arguments):
        return self.call("post", f"/tools/{name}", arguments=arguments)["text"]
