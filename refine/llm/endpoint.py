"""One call to an OpenAI-compatible endpoint."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, Field, ValidationError

from refine.errors import Failure, ModelError, from_status
from refine.llm.messages import Answer, Question
from refine.routes import Destination

GLANCE_SECONDS = 0.2


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0)
    completion_tokens: int | None = Field(None, ge=0)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def ask(question: Question, to: Destination, check: Callable[[], None]) -> Answer:
    """`check` is called while we wait, and ends the call by raising.

    A provider under load sends blank lines for minutes, so no read timeout can stand in for it.
    """
    abandoned = threading.Event()
    # A thread of its own, since Django refuses to query from one that runs an event loop.
    pool = ThreadPoolExecutor(1, "model-call")
    request = pool.submit(asyncio.run, _until(abandoned, question, to))
    try:
        while not wait([request], GLANCE_SECONDS).done:
            check()
        return _read(request.result())
    except openai.APIStatusError as error:
        failure = from_status(error.status_code, error.response.text)
        raise ModelError(failure, f"HTTP {error.status_code}: {_without_key(_said(error), to)}") from None
    except openai.APIConnectionError as error:
        raise ModelError(Failure.UNREACHABLE, _without_key(f"{to.name}: {error.__cause__}", to)) from None
    finally:
        abandoned.set()
        pool.shutdown(wait=False)


async def _until(abandoned: threading.Event, question: Question, to: Destination) -> bytes:
    """On return `asyncio.run` cancels the request, which closes its connection and stops the provider."""
    request = asyncio.create_task(_post(question, to))
    while not (request.done() or abandoned.is_set()):
        await asyncio.wait([request], timeout=GLANCE_SECONDS)
    return request.result() if request.done() else b""


async def _post(question: Question, to: Destination) -> bytes:
    options: dict[str, Any] = {"max_tokens": question.max_tokens, "thinking": {"type": "disabled"}}
    if question.wants_json:
        options["response_format"] = {"type": "json_object"}
    async with _client(to) as client:
        while True:
            try:
                response = await client.chat.completions.with_raw_response.create(
                    model=to.model,
                    messages=[
                        {"role": "system", "content": question.system},
                        {"role": "user", "content": question.prompt},
                    ],
                    extra_body=options,
                    extra_headers=_own_headers(client),
                )
                return response.content
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not _give_way(options, error.response.text):
                    raise


def _client(to: Destination) -> openai.AsyncOpenAI:
    # A system proxy cannot reach this computer's own ports.
    local = urlsplit(to.url).hostname in ("localhost", "127.0.0.1", "::1")
    try:
        http = openai.DefaultAsyncHttpxClient(trust_env=not local, follow_redirects=False)
    except ValueError as error:
        raise ModelError(Failure.UNREACHABLE, f"the system's proxy cannot be used: {error}") from None
    # Without a key, the package would send OPENAI_API_KEY to whatever this endpoint is.
    key = to.key or "none"
    return openai.AsyncOpenAI(base_url=to.url, api_key=key, max_retries=0, timeout=None, http_client=http)


def _own_headers(client: openai.AsyncOpenAI) -> dict[str, str | openai.Omit]:
    """The package adds headers from OPENAI_* variables, which may hold another provider's credentials."""
    added = client.default_headers.keys() - {"Accept", "Content-Type", "User-Agent"}
    return {**dict.fromkeys(added, openai.Omit()), "Authorization": f"Bearer {client.api_key}"}


def _give_way(options: dict[str, Any], complaint: str) -> bool:
    """Providers differ in which options they know, and name the one that they refuse."""
    if "max_tokens" in options and "max_completion_tokens" in complaint:
        options["max_completion_tokens"] = options.pop("max_tokens")
        return True
    return any(name in complaint and options.pop(name, None) for name in ("thinking", "response_format"))


def _read(body: bytes) -> Answer:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        raise ModelError(Failure.BAD_REPLY, "not a chat completion; is the URL an API's base?") from None
    choice, usage = completion.choices[0], completion.usage or _Usage.model_construct()
    tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
    return Answer(choice.message.content or "", choice.finish_reason or "stop", *tokens)


def _said(error: openai.APIStatusError) -> str:
    return str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)


def _without_key(text: str, to: Destination) -> str:
    """Some providers quote the key that they refuse."""
    return text.replace(to.key, "[key]") if to.key else text
