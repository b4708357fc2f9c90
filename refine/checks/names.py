"""Whether names, paths and commands came through unchanged."""

import re
from collections.abc import Iterator

from refine.checks import lexicon, vocabulary
from refine.checks.alignment import Alignment, Part, keys_of, sources
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import HAN, Kind, Token, folded, is_chinese

_SURNAME = f"[{vocabulary.SURNAMES}]"
_DEEDS = "确认|同意|审|批|负责|签|点头|提"
_PERSON = re.compile(
    rf"[老小]{_SURNAME}|阿[{HAN}]|{_SURNAME}(?:总|工|姐|哥|师傅|老师|经理|主任|律师|医生)"
    rf"|(?<=[找叫给让请和是由问跟要经与知系送下的@]){_SURNAME}[{HAN}]{{1,2}}?(?={_DEEDS}|[说看处就来去和或的那帮一做管要]|[^{HAN}]|$)"
    rf"|^{_SURNAME}[{HAN}]{{1,2}}?(?={_DEEDS})"
)
_CALLED = re.compile(rf"(?:叫[我做作]?+|名字是)([{HAN}]{{2,3}}?)(?=[的就吧好即]|[^{HAN}]|$)")
_ORGANISATION = re.compile(rf"[{HAN}]{{2}}(?=科技|集团|银行|大学|医院|有限公司|工作室|事务所)")
_CODE_SPAN = re.compile(r"`([^`]+)`")
_COMMAND = re.compile(
    rf"(?<![a-z])(?:{'|'.join(map(re.escape, sorted(vocabulary.COMMANDS)))})"
    r"(?: (?:run|exec|compose|upgrade|install|add))? (?P<last>[a-z][a-z:-]*)"
)
_NAMED_THING = re.compile(r" (?:branch|table|cluster|namespace|bucket|folder|directory)\b")
_SLASHED = re.compile(r"(?<![A-Za-z])[A-Za-z-]{1,40}/[A-Za-z-]{1,40}")


def _is_held(token: Token, others: list[Clause]) -> bool:
    if any(token.key in other.keys for other in others):
        return True
    if re.search(r"[/\\]|^-", token.key):
        return False
    # "Python3.12" and "python 3.12" are the same, while "/Data" and "/data" are not.
    spaced = " ?".join(map(re.escape, re.findall(r"[\d.]+|[^\d.]+", token.written)))
    ending = r"(?![a-z0-9_]|[.-][a-z0-9])" if token.kind is Kind.CODE else r"(?![a-z_])"
    return any(
        re.search(rf"(?<![a-z0-9_.-]){spaced}{ending}", other.plain, re.IGNORECASE)
        for other in others
        if token.written[:1].lower() in other.plain.lower()
    )


def _looks_named(token: Token, clause: Clause) -> bool:
    """Whether a word's form or place makes it a name, with no dictionary."""
    word = token.written
    if word.lower() in vocabulary.TOOLS or not (word.islower() or (token.start == 0 and word.istitle())):
        return len(word) > 1
    if _NAMED_THING.match(clause.plain, token.end) and clause.plain.endswith("the ", 0, token.start):
        return True
    previous = re.search(r"([-\w.]+) $", clause.plain[max(0, token.start - 40) : token.start], re.ASCII)
    follows = previous[1] if previous else ""
    return follows in vocabulary.COMMANDS - {"make", "go"} or follows.startswith("-")


def _is_changed(token: Token, clause: Clause, new: list[Token]) -> bool:
    """Judges a word that the other side lacks. `new` holds the words that only the other side has."""
    if token.kind is not Kind.WORD:
        # Shorthand such as "b4" looks like code, but gives way to an ordinary word.
        is_shorthand = token.kind is Kind.CODE and token.written.isalnum() and token.written.islower()
        return not (is_shorthand and new and all(t.written.isalpha() and t.written.islower() for t in new))
    latin = [other for other in new if not other.is_han and other.kind is not Kind.NUMBER]
    similar = [other for other in latin if lexicon.alike(token.key, other.key)]
    if _looks_named(token, clause):
        # "Postgres" may become "PostgreSQL", and capitals used for emphasis may go with their word.
        short, long = sorted((token.key, similar[0].key if similar else ""), key=len)
        emphasis = (
            len(token.written) > 2
            and token.written.isupper()
            and not any(other.written.isupper() for other in latin)
        )
        is_person = all(other.written.istitle() for other in (token, *similar))
        is_longer = len(short) > 4 and long.startswith(short) and not is_person
        return not (is_longer or (emphasis and lexicon.is_english(token.written)))
    if is_chinese(clause.plain):
        # It may have been translated, unless nothing or another Latin word took its place.
        return not similar and bool(latin or (not new and _is_beside_latin(token, clause)))
    if (
        not latin
        or any(lexicon.is_english(other.written) for other in similar)
        or lexicon.is_english(token.written)
    ):
        return False
    return token.written.istitle() or any(not lexicon.is_english(other.written) for other in latin)


def _is_beside_latin(token: Token, clause: Clause) -> bool:
    return any(
        not t.is_han and (t.end + 1 == token.start or token.end + 1 == t.start) for t in clause.content
    )


def _is_wording(token: Token, new: list[Token], alignment: Alignment) -> bool:
    """Free wording spells out "feb" and "PR", so a word is a changed name only if another takes its place."""
    word = token.written
    if token.kind is not Kind.WORD or not alignment.is_free or word in vocabulary.COMMANDS:
        return False
    if token.start > 0 and word.istitle():
        return any(lexicon.alike(token.key, other.key) for other in new)
    rivals = (t.written for t in new if t.written.isascii() and t.written.islower() == word.islower())
    return all(r[:2] == word[:2] or (r not in vocabulary.TOOLS and lexicon.is_english(r)) for r in rivals)


def _could_be_name(token: Token) -> bool:
    return token.kind in (Kind.CODE, Kind.NAME) or (token.kind is Kind.WORD and not token.is_han)


def _exact_phrases(clause: Clause) -> Iterator[str]:
    yield from map(folded, _CODE_SPAN.findall(clause.text))
    yield from _CALLED.findall(clause.plain)


def _people(clause: Clause) -> list[str]:
    return _PERSON.findall(clause.plain)


def of_clause(clause: Clause, alignment: Alignment) -> Iterator[Problem]:
    parts = alignment.carriers(clause)
    line, others = parts[0].line, [part.clause for part in parts]
    new = [token for other in others for token in other.content if token.key not in alignment.context(clause)]
    for token in filter(_could_be_name, clause.content):
        if _is_held(token, others):
            changed = token.kind is not Kind.WORD and alignment.is_displaced(token, clause)
        else:
            changed = _is_changed(token, clause, new) and not _is_wording(token, new, alignment)
        if changed:
            yield Problem(Fault.NAME, token.written, clause, line)
    text = "".join("".join(other.plain.split()) for other in others)
    for phrase in _exact_phrases(clause):
        if "".join(phrase.split()) not in text:
            yield Problem(Fault.NAME, phrase, clause, line)
    if any(token.is_han for token in new):
        for name in (*_ORGANISATION.findall(clause.plain), *lexicon.proper_nouns(clause)):
            if not set(name) <= set(text) and name[0] not in vocabulary.STOP_CHARACTERS:
                yield Problem(Fault.NAME, name, clause, line)
    for person in _people(clause):
        if person not in text and not lexicon.is_everyday(person, clause):
            yield Problem(Fault.NAME, person, clause, line)


def _commands(clause: Clause) -> list[str]:
    return [
        match[0] for match in _COMMAND.finditer(clause.plain) if match["last"] not in vocabulary.STOP_WORDS
    ]


def _foreign_code(clause: Clause, origin: list[Clause], alignment: Alignment) -> Iterator[str]:
    """Commands and paths that are made of plain words, and are not the draft's."""
    tools = {command.split()[0] for other in origin for command in _commands(other)}
    commands = [command for command in _commands(clause) if command.split()[0] in tools]
    paths = _SLASHED.findall(clause.plain) if any(_SLASHED.search(other.plain) for other in origin) else []
    for code in (*_CODE_SPAN.findall(clause.text), *commands, *paths):
        words = re.findall(r"[a-z]+", folded(code).lower())
        if words and f" {' '.join(words)} " not in alignment.latin_words:
            yield code


def _is_person(name: str, clause: Clause, origin: list[Clause]) -> bool:
    return any(map(_people, origin)) and not lexicon.is_everyday(name, clause)


def of_part(part: Part, alignment: Alignment) -> Iterator[Problem]:
    clause, origin = part.clause, sources(part)
    if not origin:
        return
    found = list(_foreign_code(clause, origin, alignment))
    found += [
        name for name in _people(clause) if name not in alignment.plain and _is_person(name, clause, origin)
    ]
    present = keys_of(near.clause for near in part.neighbours)
    gone = [token for other in origin for token in other.content if token.key not in present]
    lost = [token for token in gone if token.key not in alignment.rule_keys]
    for token in filter(_could_be_name, clause.content):
        if token.key in alignment.draft_keys or _is_held(token, origin):
            continue
        # "中英文" may be spelled out, so a language or a day is new only in place of another.
        if token.kind is Kind.NAME and not any(other.kind is Kind.NAME for other in lost):
            continue
        if _is_changed(token, clause, gone) and not _is_wording(token, lost, alignment):
            found.append(token.written)
    for name in found:
        yield Problem(Fault.NAME_ADDED, name, part.source or origin[0], part.line)
