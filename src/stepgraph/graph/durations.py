"""How long a step takes: from the user's figure, from its English text, or else by a guess that says so."""

import re
import unicodedata
from typing import Literal, NamedTuple

UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("m", "mn", "min", "mins", "minute", "minutes", "minuten", "minutos", "minuti"), 1.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 60.0),
    **dict.fromkeys(("d", "day", "days"), 1440.0),
    **dict.fromkeys(("week", "weeks"), 10080.0),
}
"""Minutes in each unit."""
GUESSED_WORK, GUESSED_WAIT, OVERNIGHT = 3.0, 15.0, 480.0
LONG_COOKING = 30.0
"""Nobody stands by a pot for this long, unless the text says so."""

_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS: dict[str, float] = {
    **{word: n for n, word in enumerate([*_COUNTS.split(), "seventeen", "eighteen", "nineteen"], 1)},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{"a": 1, "an": 1, "another": 1, "half a": 0.5, "half an": 0.5, "a half": 0.5, "quarter of an": 0.25},
    "three quarters of an": 0.75,
}
_VAGUE = {"a few": 3.0, "a couple of": 2.0, "a couple": 2.0, "several": 5.0}
_SPELLED = "|".join(sorted({*_WORDS, *_VAGUE}, key=len, reverse=True))
_AMOUNT = (
    r"(?:\d{1,6}[ -])?\d{1,2}/[1-9]\d?|(?:\d{1,6} ?)?[¼½¾⅓⅔]|\d{1,3},\d{3}|\d{1,6}(?:[.,]\d{1,6})?|\.\d{1,6}"
    rf"|(?:{_TENS.replace(' ', '|')})[ -](?:{'|'.join(_COUNTS.split()[:9])})\b|(?:{_SPELLED})\b"
)
_TIME = re.compile(
    rf"(?<![\w.,/])(?:(?:{_AMOUNT}) ?(?:-|to|or) ?)??(?P<amount>{_AMOUNT})(?P<half> and a half)?"
    rf"[ -]?(?:(?:more|further|additional|extra|full) )?(?P<unit>{'|'.join(sorted(UNITS, key=len, reverse=True))})"
    r"(?![a-z/])(?P<rest> and a half\b|(?<=h)[0-5]\d\b(?! ?m))?|\bovernight\b"
)
_NOT_SPENT = re.compile(
    r"\b(?:every|each|last|final|first|within|than|once|twice|times|per|miles|km)(?: (?:about|the))? $"
    r"|\b(?:store|stored|keep|keeps|kept|lasts?|freeze|frozen|refrigerated?)\b.*\bup to $"
    r"|\b(?:keeps|lasts|will keep)\b.*$"
    r"|\b(?:(?:can|may) (?:also )?be \w+|you can)\b[^,]*\bup to $"
    r"|\b(?:has|have|had) been \w+ (?:for )?(?:at least |about )?$"
)
_KEEPING = re.compile(
    r"(?<!the )\bstored?\b(?!-)|\bleftovers\b|\b(?:keep|kept|last),? (?:well|fresh|for|refrigerated|frozen)\b"
    r"|\b(?:can|may) (?:also )?be (?:kept|frozen|refrigerated|chilled|made)\b|\b(?:will|should) (?:last|stay)\b"
    r"|\b(?:keep|kept)\b[^.]{0,40}\b(?:fridge|refrigerator|freezer|container)\b|\b(?:good|fresh) for\b"
)
_NEEDED = re.compile(r"\b(?:at least|before|until|to (?:mature|ferment|cure|develop))\b")
_ASIDE = re.compile(r"\((?!or )(?=[^()]{0,400}?\b(?:i|my|if|may|might|can)\b)[^()]*(?:\)|$)")
_NOT_SPENT_AFTER = re.compile(r" ?(?:ahead|in advance|ago|old|early|earlier|less|intervals?|increments?|bursts?)\b")
_ALTERNATIVE = re.compile(r"\b(?:or|up to)\b|^ ?(?:-|to|\() ?$")
_EACH_SIDE = re.compile(r"\.? (?:per|a|each|on each) side")
_WAIT = (
    r"bak(?:e|ing)(?! (?:sheet|tray|dish|pan|paper|powder|soda|tin))|roast|simmer|braise|stew|steam|boil|preheat"
    r"|pre-heat|heat (?:the |your )?oven"
    r"|(?<!the )rest|rise|prove|proof|chill|cool|refrigerate|freeze|thaw|defrost|soak|marinate|steep|brew|infuse"
    r"|ferment|dry|cure|harden|wait|let|leave|allow|stand|sit|set aside|charge|microwave|marinade(?= for)"
)
_APPLIANCE = (
    r"(?:in|into|to) (?:(?:the|an?|your|my) )?(?:preheated |hot |warm )?"
    r"(?:fridge|refrigerator|freezer|oven|slow cooker|crock ?pot|air fryer)"
    r"|(?:slow|pressure)[ -]cook|(?:high|low) pressure(?= for)|cover and cook|cook,? covered"
)
_WORK = (
    r"stir|whisk|knead|beat|mix|blend|fry|saut[eé]|sear|grill|chop|rub|massage|sand|scrub|hold|press|toss|roll|cook"
    r"|brown(?! (?:butter|sugar|rice))|process|shake|polish|brush"
)
_VERB = re.compile(rf"\b(?:(?P<wait>{_APPLIANCE}|{_WAIT})|{_WORK})\b")
_STARTS_WAITING = re.compile(
    r"(?:then |now |cover and )?(?:"
    rf"(?:let|leave|allow)\b[^.]{{0,60}}?\b(?:set|settle|drain|{_WAIT})"
    rf"|(?!dry (?!in|for|over)|(?:let|leave|allow|stand|set aside)\b|rest (?:the|your))(?:{_WAIT}))\b"
)
_OUTCOME = re.compile(r"\buntil (?:(?! then )[^,])*|(?<=leave) to \w+")
"""Verbs in here do not say what the time is spent on: "bake until brown", "leave to cook"."""
_ATTENDED = re.compile(r"\b(?:constantly|continuously|continually|frequently|all the time)\b")
_SENTENCE_END = re.compile(r"(?<!\bmin)(?<!\bhr)(?<!\bapprox)[.!?;] |\n")


class Duration(NamedTuple):
    """In minutes. The work comes first, and the waiting that follows occupies nobody."""

    work: float
    waiting: float
    basis: Literal["given", "text", "guess"]


class _Mention(NamedTuple):
    minutes: float
    waiting: bool
    vague: bool


def estimate(text: str, minutes: float | None = None, *, waiting: bool | None = None) -> Duration:
    """`minutes` and `waiting` are what the user said, and overrule the text."""
    text = _without_asides(_normal(text))
    mentions = [mention for sentence in _SENTENCE_END.split(text) for mention in _mentions(sentence)]
    stated = sum(mention.minutes for mention in mentions)
    idle = sum(mention.minutes for mention in mentions if mention.waiting)
    if waiting is None and not mentions:
        waiting = bool(_STARTS_WAITING.match(text)) and not _ATTENDED.search(text)
    basis: Literal["given", "text", "guess"]
    if minutes is not None:
        total, basis = minutes, "given"
    elif mentions:
        total, basis = stated, "guess" if any(mention.vague for mention in mentions) else "text"
    else:
        total, basis = GUESSED_WAIT if waiting else GUESSED_WORK, "guess"
    idle = min(idle, total) if waiting is None else total * waiting
    return Duration(total - idle, idle, basis)


def parse_minutes(text: str) -> float | None:
    """A text that is a duration and nothing else: "1 h 30 min", "about 20-25 minutes", "PT1H30M"."""
    text = _normal(text)
    if iso := re.fullmatch(r"p(?=.*\d)(?:0y)?(?:0m)?([\d.]+d)?(?:t([\d.]+h)?([\d.]+m)?([\d.]+s)?)?", text):
        text = " ".join(filter(None, iso.groups()))
    text = re.sub(r"(?<=\d[dhm])(?=\d+[hms])", " ", text)
    if not re.fullmatch(r"(?:[\s,.~-]|about|approx|ca|and|to)*", _TIME.sub("", text)) or text.startswith("-"):
        return None
    mentions = _mentions(text, letters=True)
    return sum(mention.minutes for mention in mentions) if mentions else None


def _normal(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", text.lower().replace("–", "-").replace("—", "-").replace("⁄", "/")).strip()


def _without_asides(text: str) -> str:
    """A remark in brackets on the time just given adds none: "bake for 20 minutes (my oven takes 25 minutes)"."""

    def keep(aside: re.Match[str]) -> str:
        ahead = text[max(0, aside.start() - 80) : aside.start()]
        ends = [time.end() for time in _TIME.finditer(ahead)]
        return "" if ends and not _VERB.search(_OUTCOME.sub("", ahead[ends[-1] :])) else aside[0]

    return _ASIDE.sub(keep, text)


def _is_shelf_life(match: re.Match[str], minutes: float) -> bool:
    """Days for which a thing keeps, or hours for which it may be kept warm, as against a wait that it needs."""
    ahead, behind = match.string[max(0, match.start() - 160) : match.start()], match.string[match.end() :][:60]
    if ahead.endswith("up to ") and "keep warm" in ahead + behind:
        return True
    return minutes >= UNITS["day"] and bool(_KEEPING.search(ahead)) and not _NEEDED.search(ahead[-12:] + behind)


def _mentions(sentence: str, *, letters: bool = False) -> list[_Mention]:
    """Of a range or of alternatives the longest counts, but "or up to" only allows a delay.

    Without `letters`, "5 m" is a length.
    """
    found: list[_Mention] = []
    end, waiting = 0, False
    for match in _TIME.finditer(sentence):
        lead, end = sentence[end : match.start()], match.end()
        verbs = list(_VERB.finditer(_OUTCOME.sub("", lead)))
        if lead.endswith("after "):
            if lead != "after " or found:  # "Turn it after 10 minutes" falls within a time that is given elsewhere.
                continue
            waiting = True
        elif verbs:
            waiting = bool(verbs[-1]["wait"])
        elif not found and (verb := _VERB.search(sentence, end, end + 40)):
            waiting = bool(verb["wait"])
        minutes = _minutes(match, letters=letters)
        if minutes is None or _NOT_SPENT.search(lead[-80:]) or _NOT_SPENT_AFTER.match(sentence, end):
            continue
        if _is_shelf_life(match, minutes):
            continue
        waiting = waiting or bool(verbs and verbs[-1][0] == "cook" and minutes >= LONG_COOKING)
        minutes *= 2 if _EACH_SIDE.match(sentence, end) else 1
        vague = match["amount"] is None or match["amount"] in _VAGUE
        idle = (waiting or (match["amount"] is None)) and not _ATTENDED.search(
            sentence, max(0, match.start() - 80), end + 80
        )
        mention = _Mention(minutes, idle, vague)
        if (
            found
            and len(lead) < 30
            and _ALTERNATIVE.search(lead)
            and not re.search(r"\b(?:then|until|and (?!up))", lead)
        ):
            found[-1] = found[-1] if "up to" in lead else max(found[-1], mention)
        else:
            found.append(mention)
    return found


def _minutes(match: re.Match[str], *, letters: bool) -> float | None:
    amount, unit, rest = match["amount"], match["unit"], match["rest"] or ""
    if amount is None:
        return OVERNIGHT
    if len(unit) == 1 and (
        amount[-1].isalpha() or not (letters or unit == "h" or match.string[: match.start()].endswith("for "))
    ):
        return None
    if unit == "second" and amount in ("a", "another"):  # "Add a second coat."
        return None
    halves = 0.5 if match["half"] or "half" in rest else 0
    return (_number(amount) + halves) * UNITS[unit] + (int(rest) if rest.isdigit() else 0)


def _number(amount: str) -> float:
    if amount in _WORDS or amount in _VAGUE:
        return _WORDS.get(amount) or _VAGUE[amount]
    if amount[-1] in "¼½¾⅓⅔":
        return float(amount[:-1] or 0) + unicodedata.numeric(amount[-1])
    if len(parts := re.split("[ -]", amount)) > 1:
        return sum(map(_number, parts))
    above, _, below = re.sub(r"(?<=[1-9]),(?=\d{3}$)", "", amount).replace(",", ".").partition("/")
    return float(above) / float(below or 1)
