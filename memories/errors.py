"""Why an action was refused. The API, the pages and the commands each show these in their own way."""


class Refusal(Exception):
    status = 400
    code = "refused"

    def __init__(self, message: str, *, code: str = "", field: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.field = field

    def describe(self) -> str:
        """For where there is no form to show the message beside its field."""
        return f"{self.field}: {self.message}" if self.field else self.message


class Invalid(Refusal):
    status = 422
    code = "invalid"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"
