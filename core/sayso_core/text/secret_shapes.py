"""Finding secrets inside text: by their own shape, or by the label in front of them."""

import re
from collections.abc import Iterator

PASSWORD_HASH = re.compile(
    r"""(?: \$(?:2[abxy]?|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]{0,10}|apr1|sha1|y|[1567])\$
          | \$[PHS]\$ | (?:pbkdf2_sha\d{1,3}|bcrypt_sha256|bcrypt|argon2|scrypt|sha1|md5)\$
          | (?:pbkdf2:sha\d{1,3}|scrypt:\d{1,9})[:$] | SCRAM-SHA-\d{1,3}\$ | AQAAAA[EI]AA
          | \{(?:S?SHA\d{0,3}|S?MD5|CRYPT|bcrypt|pbkdf2)\}
        )[\w$./+=:,-]{20,}
      | md5[0-9a-f]{32}\b""",
    re.VERBOSE,
)
# Every repeat here and below is bounded or ends its branch, so matching stays linear.
_SHAPED = rf"""
      (?P<pem>-----BEGIN[A-Z ]{{0,30}}PRIVATE\ KEY----- [A-Za-z0-9+/=\s]*
              (?:-----END[A-Z ]{{0,40}}-----)?)
    | ://[^\s:/@]{{0,100}}:(?P<url>[^\s/]{{1,200}})@
    | ://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<hook>[\w/-]{{20,}})
    | (?<!\w)(?P<hash>{PASSWORD_HASH.pattern})
    | \b(?P<vendor>
          [spr]k[-_](?:live|test|proj|ant)[-_][\w-]{{6,}} | sk-[\w-]{{12,}} | sayso_[\w-]{{50,}}
        | gh[pousr]_\w{{20,}} | github_pat_\w{{20,}} | glpat-[\w-]{{16,}} | xox[a-z]-[\w-]{{10,}}
        | (?:AKIA|ASIA)[A-Z0-9]{{16}} | AIza[\w-]{{30,}} | hf_[A-Za-z0-9]{{30,}}
        | whsec_[\w+/=]{{16,}} | eyJ[\w-]{{5,500}}\.[\w-]{{5,}}+(?:\.[\w-]*)?
      )
"""
_LABEL = r"""(?: (?P<password>pass(?:word|wd|phrase|code)|pwd|(?:api|access|private)[ _-]?key
                             |(?:client|webhook|api|app)[ _-]secret)
               | (?P<token>token) | secret | cookie )"""
# With only a space after its label, a short value is a key or a size: "token 5", "Cookie 12-pack".
_LONG_ENOUGH = r"(?:(?<=word\ |code\ |.pwd\ |sswd\ )|(?<!cookie\ )[^\s,;]{6}|[^\s,;]{10})"
_LABELLED = rf"""
      \b(?i:bearer|authorization:\ ?basic)\ +(?P<bearer>[\w.~+/=-]{{5,}}[\w=])
    | (?i:{_LABEL}(?:_hash|_key)?
        (?: (?P<assigned>["']\ {{0,3}}[:=]\ {{0,3}} | = | \ ?[:=]\ ?(?=["']))
          | \ {{0,3}}[:=]\ {{0,3}}
          | ["']?(?:\ (?:of|for|on)(?:\ [^\s,;]{{1,60}}){{1,4}}?)?
            \ (?P<link>is|to|as|=):?\ (?:now\ )?
          | \ (?=["']|(?={_LONG_ENOUGH})[^\s,;]{{0,40}}[\d!@#$%^&*])
        )
        (?!bearer\ |["']?\[redacted|(?:null|none|true|false)\b)
      )
      (?:"(?P<double>[^"\n]{{1,500}})"|'(?P<single>[^'\n]{{1,500}})'|(?P<bare>[^\s"']*[^\s,;."']))
"""
_SHAPED_SECRET = re.compile(_SHAPED, re.VERBOSE)
_CANDIDATE = re.compile(f"{_SHAPED}|{_LABELLED}", re.VERBOSE)
MAY_HOLD_SECRET = re.compile(
    r"pass|pwd|secret|token|cookie|key|bearer|basic|://|[srp]k[-_]|sayso_|gh._|github_|glpat|xox"
    r"|akia|asia|aiza|hf_|whsec_|eyj|\$|md5|aqaaaa|\{[smcbp]"
)

_LONGEST_PHRASE = 500
_LONGEST_WORD = 18
_JOINED = re.compile(r"-[^\s-]{1,20}-")  # This matches three words in one, as in my-secret-value.
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}", re.IGNORECASE)
# A count, a price, a date or an address follows "token" and "cookie" in many ordinary sentences.
_ORDINARY_VALUE = re.compile(
    r"[$€£]?\d{1,5}([.,]\d{1,3})?[a-z%]{0,2}|\d{1,4}-[a-z]{1,12}|\d{4}-\d\d-\d\d"
    r"|[\w.+-]{1,64}@[\w-]{1,64}\.[a-z.]{2,30}"
)
_SETS = re.compile(r"\b(set|reset|change|update|changed|make)\b[^.;\n]*$", re.IGNORECASE)
_CLAUSE_ENDS = re.compile(
    r"\s*(?:$|[,;.\n])|\s+(?:and|but|so|then|please|thanks|for|on|in|where|with|now)\b",
    re.IGNORECASE,
)
# These are things that people say about a password, which is then no secret.
_REMARK = re.compile(
    r"""not|no|yes|empty|blank|the|an?|be|it|this|that|same|too|very|still|also|now|here|there|ok|okay
      |fine|good|bad|weak|strong|long|short|old|new|wrong|right|(in)?correct|(in)?valid|(in)?secure
      |(un)?safe|(un)?set|reset|sent|lost|gone|stolen|hidden|forgotten|(un)?known|broken|due|ready
      |expired?|missing|required|optional|essential|mandatory|(un)?necessary|temporary|different
      |private|public|unique|random|simple|easy|hard|important|incomplete|case-sensitive|below|above
      |continue|proceed|confirm|log|login|sign|unlock|access|match|something|anything|default
      |me|you|him|her|them|us|users?|customers?|support""",
    re.VERBOSE,
)
_BORNE = re.compile(r"tokens|shares|certificates?|instruments?|securities|authentication|scheme")
_PARTICIPLE = re.compile(r"\w{3,}(?<!e)ed|\w{3,}(ing|[ai]ble|ly)")


def may_hold_secret(text: str) -> bool:
    return bool(MAY_HOLD_SECRET.search(text.lower()))


def find_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each secret starts and ends."""
    place = 0 if may_hold_secret(text) else len(text)
    while match := _CANDIDATE.search(text, place):
        if _is_secret(match):
            yield match.span(match.lastgroup or 0)
            place = match.end()
        else:
            place = match.start() + 1  # A real label may stand among the words just passed.


def holds_a_shaped_secret(text: str) -> bool:
    return bool(_SHAPED_SECRET.search(text))


def is_plain_words(text: str) -> bool:
    """Return whether text reads as words of a language, which no machine would pick as a secret."""
    if len(text) > _LONGEST_PHRASE or _JOINED.search(text):
        return False
    parts = [part for part in re.split(r"[\s,;:.!?()'\u2019/-]+", text) if part]
    return all(
        part.isalpha()
        and len(part) <= _LONGEST_WORD
        and (part[1:] == part[1:].lower() or part.isupper())
        and not _UNPRONOUNCEABLE.search(part)
        for part in parts
    )


def _is_secret(match: re.Match[str]) -> bool:
    kind = match.lastgroup
    value = match[kind or 0]
    if kind == "bearer":
        # HTTP's scheme is spelled with a capital, and the "Ring Bearer Pillow" with three.
        is_prose = match[0].startswith("bearer") or value.istitle() or _BORNE.fullmatch(value)
        return not (is_prose and is_plain_words(value))
    if kind not in ("double", "single", "bare") or match["assigned"]:
        return True
    is_long_token = match["token"] and len(value) >= 10 and is_plain_words(value)
    if not (match["password"] or (is_long_token and kind == "bare")):
        return not (is_plain_words(value) or _ORDINARY_VALUE.fullmatch(value))
    # People do pick words as passwords, so only the sentence can tell.
    return kind != "bare" or not is_plain_words(value) or _is_given_as_password(match, value)


def _is_given_as_password(match: re.Match[str], value: str) -> bool:
    text, word, link = match.string, value.lower().strip("!?:()"), (match["link"] or "").lower()
    if _REMARK.fullmatch(word) or not word:
        return False
    if link in ("to", "as") and _SETS.search(text[max(0, match.start() - 80) : match.start()]):
        return True
    if link == "to" or (link and _PARTICIPLE.fullmatch(word)):
        return False
    return not link or bool(_CLAUSE_ENDS.match(text, match.end()))
