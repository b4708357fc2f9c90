"""Whether numbers, units, names, paths and commands came through unchanged."""

import re
from collections.abc import Iterator
from os.path import commonprefix

from refine.checks import lexicon, vocabulary
from refine.checks.alignment import Alignment, Part, keys_of, sources
from refine.checks.clauses import Clause
from refine.checks.coverage import alike
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import HAN, Kind, Token, folded, is_chinese

_CODE_SPAN = re.compile(r"`([^`]+)`")
_AFTER_A_NAME = "确认|同意|审|批|负责|签|说|看|处理|就|来|去|和|或|的|那|帮|点头|一声|做|管|要|"
_PERSON = re.compile(
    rf"(?<=[找叫给让请和是由问跟要经与知系送@])(?:[老小阿][{vocabulary.SURNAMES}]|[{vocabulary.SURNAMES}][{HAN}]{{1,2}}?)"
    rf"(?={_AFTER_A_NAME}[^{HAN}]|$)"
    rf"|^[老小]?[{vocabulary.SURNAMES}][{HAN}]{{0,2}}?(?=确认|同意|审|批|负责|签)"
)
_CALLED = re.compile(rf"(?:叫[我做作]?+|名字是)([{HAN}]{{2,3}}?)(?=[的就吧好即]|[^{HAN}]|$)")
_COMMAND = re.compile(
    rf"(?<![a-z])({'|'.join(map(re.escape, sorted(vocabulary.COMMANDS)))})"
    r"(?: (?:run|exec|compose|upgrade|install|add))? (?P<last>[a-z][a-z:-]*)"
)
_SLASHED = re.compile(r"(?<![A-Za-z])[A-Za-z-]{1,40}/[A-Za-z-]{1,40}")
# A sheet calls its reader and its writer these.
_ROLES = frozenset({"ai", "agent", "assistant"})


def _is_figure(token: Token) -> bool:
    """ "One" and 一 are as often articles as numbers."""
    vague = token.written.lower() in ("one", "once", "half", "一", "半") and not token.unit
    return token.kind is Kind.NUMBER and not vague


def _looks_named(token: Token, clause: Clause) -> bool:
    """Whether a word's form or place makes it a name, with no dictionary."""
    if token.kind is not Kind.WORD:
        return token.kind is not Kind.NUMBER
    word = token.written
    if token.is_han or word.lower() in _ROLES:
        return False
    if word.lower() in vocabulary.TOOLS or (not word.islower() and token.start > 0 and len(word) > 1):
        return True
    at = clause.content.index(token)
    before = clause.plain[: token.start].split()[-1:]
    follows_command = bool(before) and re.sub(f".*[{HAN}]", "", before[0]) in vocabulary.COMMANDS - {
        "make",
        "go",
    }
    return follows_command or (at > 0 and _is_in_command(clause.content[at - 1], token, clause))


def _is_in_command(previous: Token, token: Token, clause: Clause) -> bool:
    adjacent = previous.end + 1 == token.start and not previous.is_han
    return adjacent and (is_chinese(clause.plain) or previous.written.startswith("-"))


def _has(token: Token, others: list[Clause]) -> bool:
    if token.kind is Kind.CODE and not re.search(r"[/\\]|^-", token.key):
        # "Python3.12" and "python 3.12" are the same, while "/Data" and "/data" are not.
        spaced = " ?".join(map(re.escape, re.findall(r"[\d.]+|[^\d.]+", token.key)))
        pattern = re.compile(rf"(?<![a-z0-9_.-]){spaced}(?![a-z0-9_]|[.-][a-z0-9])", re.IGNORECASE)
        return token.key in keys_of(others) or any(pattern.search(other.plain) for other in others)
    return any(token.key in other.keys for other in others) or any(
        token.key in re.findall(r"\d+(?:\.\d+)*|[a-z]+", other.key.lower())
        for clause in others
        for other in clause.content
        if other.kind is Kind.CODE and token.kind is not Kind.CODE and not re.search(r"[/\\]", other.key)
    )


def _is_changed_name(token: Token, clause: Clause, others: list[Clause], new: list[Token]) -> bool:
    """For a word that the other side lacks, where `new` holds the words that only the other side has."""
    if token.kind is not Kind.WORD:
        return True
    new = [other for other in new if not other.is_han and other.kind is not Kind.NUMBER]
    similar = [other for other in new if alike(token.key, other.key)]
    if _looks_named(token, clause):
        # "Postgres" may become "PostgreSQL", and capitals used for emphasis may go.
        spelled_out = any(
            min(len(token.key), len(o.key)) > 4 and commonprefix([o.key, token.key]) in (o.key, token.key)
            for o in similar
        )
        return not spelled_out and bool(
            new or not (token.written.isupper() and lexicon.is_english(token.written))
        )
    if token.is_han or token.written.lower() in _ROLES or not new:
        return False
    if is_chinese(clause.plain):
        return not similar
    if any(lexicon.is_english(other.written) for other in similar):
        return False
    return not lexicon.is_english(token.written) and any(not lexicon.is_english(o.written) for o in new)


def _swapped(token: Token, clause: Clause, parts: list[Part], alignment: Alignment) -> bool:
    """Whether the part with the clause's other words has another value where this one was."""
    words = frozenset(other.key for other in clause.content if other.kind is Kind.WORD) - {token.key}
    closest = max(alignment.share(words, part.clause.keys) for part in parts)
    homes = [part.clause for part in parts if alignment.share(words, part.clause.keys) == closest]
    return closest > 0.6 and all(
        token.key not in home.keys
        and any(other.kind is token.kind and other.key not in clause.keys for other in home.content)
        for home in homes
    )


def _reordered(clause: Clause, other: Clause) -> Iterator[Token]:
    """Values that changed places in a clause whose words otherwise stayed as they were."""
    if len(clause.content) == len(other.content) and clause.keys == other.keys:
        moved = [(a, b) for a, b in zip(clause.content, other.content, strict=True) if a.key != b.key]
        if len(moved) == 2 and all(a.kind is b.kind is not Kind.WORD for a, b in moved):
            between = clause.plain[moved[0][0].end : moved[1][0].start].strip()
            if between not in ("and", "or", "和", "或", "与", "、"):
                yield from (a for a, _ in moved)


def _fault(token: Token) -> Fault:
    return Fault.NUMBER if token.kind is Kind.NUMBER else Fault.NAME


def of_clause(clause: Clause, alignment: Alignment) -> Iterator[Problem]:
    parts = alignment.carriers(clause)
    if not parts:
        yield from of_lost_clause(clause)
        return
    line, others = parts[0].line, [part.clause for part in parts]
    new = [token for other in others for token in other.content if token.key not in alignment.context(clause)]
    for token in clause.content:
        if token.kind is Kind.NUMBER and not _is_figure(token):
            continue
        if not _has(token, others):
            if _is_changed_name(token, clause, others, new):
                yield Problem(_fault(token), token.written, clause, line)
        elif token.kind is not Kind.WORD and _swapped(token, clause, parts, alignment):
            yield Problem(_fault(token), token.written, clause, line)
        elif token.unit and _unit_changed(token, others):
            yield Problem(Fault.UNIT, _with_unit(token, clause), clause, line)
    for token in _reordered(clause, others[0]):
        yield Problem(_fault(token), token.written, clause, line)
    text = "".join("".join(other.plain.split()) for other in others)
    for exact in _exact_phrases(clause):
        if "".join(exact.split()) not in text:
            yield Problem(Fault.NAME, exact, clause, line)


def _exact_phrases(clause: Clause) -> Iterator[str]:
    yield from (folded(span) for span in _CODE_SPAN.findall(clause.text))
    yield from (name for name in _PERSON.findall(clause.plain) if not lexicon.is_chinese(name))
    yield from _CALLED.findall(clause.plain)


def _commands(clause: Clause) -> Iterator[str]:
    for match in _COMMAND.finditer(clause.plain):
        if match["last"] not in vocabulary.STOP_WORDS:
            yield match[0]


def _unit_changed(token: Token, others: list[Clause]) -> bool:
    units = {
        t.unit for other in others for t in other.content if t.kind is Kind.NUMBER and t.key == token.key
    }
    return bool(units) and token.unit not in units


def _with_unit(token: Token, clause: Clause) -> str:
    following = re.match(rf"[ -]?(?:[A-Za-z%]+|个?[{HAN}]{{1,2}})|", clause.plain[token.end :])
    return token.written + (following[0] if following else "")


def of_lost_clause(clause: Clause) -> Iterator[Problem]:
    for token in clause.content:
        if _is_figure(token) or token.kind is Kind.CODE:
            yield Problem(_fault(token), token.written, clause)


def _ones(clause: Clause) -> int:
    return sum(token.key == "1" for token in clause.content)


def _changed_code(clause: Clause, origin: list[Clause], alignment: Alignment) -> Iterator[str]:
    """Commands and paths that are made of plain words, and are not the draft's."""
    tools = {command.split()[0] for other in origin for command in _commands(other)}
    commands = [command for command in _commands(clause) if command.split()[0] in tools]
    paths = _SLASHED.findall(clause.plain) if any("/" in other.plain for other in origin) else []
    for code in (*_CODE_SPAN.findall(clause.text), *commands, *paths):
        words = re.findall(r"[a-z]+", folded(code).lower())
        if words and not re.search(rf"(?<![a-z]){'[^a-z]+'.join(words[:30])}(?![a-z])", alignment.plain):
            if len(words) > 1 or code not in _CODE_SPAN.findall(clause.text):
                yield code


def of_line(part: Part, alignment: Alignment) -> Iterator[Problem]:
    """Figures and names that a line has and its source has not."""
    clause, origin = part.clause, sources(part)
    if not origin:
        return
    present = keys_of(near.clause for near in part.neighbours)
    gone = [token for other in origin for token in other.content if token.key not in present]
    source = part.source or origin[0]
    for code in _changed_code(clause, origin, alignment):
        yield Problem(Fault.NAME_ADDED, code, source, part.line)
    for token in clause.content:
        if token.kind is Kind.NUMBER:
            # "Both" is often written "the two".
            counts = (
                _is_figure(token) and token.key != "1" and (token.key != "2" or _ones(source) > _ones(clause))
            )
            counts = counts or (token.written.isdigit() and token.key == "2")
            if counts and token.key not in alignment.draft_keys and not _has(token, origin):
                yield Problem(Fault.NUMBER_ADDED, token.written, source, part.line)
            elif (
                token.unit
                and any(t.key == token.key and t.unit for t in source.content)
                and _unit_changed(token, origin)
            ):
                yield Problem(Fault.UNIT, _with_unit(token, clause), source, part.line)
        elif token.key not in alignment.draft_keys and not _has(token, origin):
            is_language = token.kind is Kind.NAME and not any(t.kind is Kind.NAME for t in gone)
            if not is_language and _is_changed_name(token, clause, origin, gone):
                yield Problem(Fault.NAME_ADDED, token.written, source, part.line)
