"""What the name of a column or a table says about its contents.

Every pattern reads a name as `words` spells it: in lower case, with underscores between words.
"""

import re
from functools import lru_cache

from inflection import underscore


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", underscore(name)).strip("_")


def _ending(alternatives: str) -> re.Pattern[str]:
    """Match a name that ends in these whole words, perhaps with a word on how it is stored."""
    stored = "hash|hashed|digest|enc|plain|plaintext|raw|value|new|old|current|hex|base64|b64|pem"
    return re.compile(rf"(^|_)({alternatives})_?\d*(_?({stored}))*$", re.VERBOSE)


# A column such as password_changed_at or token_type speaks of a secret without holding it.
ABOUT = re.compile(
    r"""(^|_)(
        at | on | by | date | time | timestamp | count | limit | usage | used | cost | price
      | type | kind | name | label | title | description | status | state | reason | version | mode
      | length | size | policy | method | algorithm | algo | alg | format | scheme | provider
      | expires | expiry | expiration | ttl | lifetime | lifespan | timeout | period | interval
      | required | enabled | attempts | consent | scopes? | question | prefix | suffix
      | ids? | uuid | ref | arn | path | file | endpoint | issuer | symbol | address | email | ip
      | brand | domain | template | subject | network | standard | amount | last_?(4|four)
      | flow | token_ur[il]
    )$""",
    re.VERBOSE,
)

# These words mean a credential wherever they stand in a name, unless ABOUT ends it.
CREDENTIAL_WORD = re.compile(
    r"""pass_?(word|wd|phrase|code) | passwort | kennwort | contrase[nñ]a | mot_?de_?passe
      | wachtwoord | (^|_)(senha|pwd|pswd|creds|jwt|bearer)(_|$) | credential
      | secret(?!ar|_santa|ion) | token(?!i[sz]|s_)
      | (^|_)(encrypted|ciphertext|crypted|bcrypt|argon2)(_|$)
      | (api|private|priv|signing)_?key
    """,
    re.VERBOSE,
)

# These codes may be stored as numbers.
SHORT_CODE = _ending(
    r"""[th]?otp(_?(code|seed|key|uri|url))? | cv[vc] | card_?(security|verification)_?(code|value)
      | (auth|authorization|authorisation|authentication|verification|verify|security|reset|recovery
          |backup|scratch|activation|unlock|login|sms|mfa|2fa|tfa|two_?factor|one_?time
          |magic)_?codes?
      | pin(_?(code|number))?
    """
)
POSTAL_PIN = re.compile(r"(^|_)pin_?code$")  # In a table of addresses, this is India's postcode.
ADDRESS = re.compile(r"(^|_)(city|state|district|street|address)")

CREDENTIAL = _ending(
    r"""pw | pw_?hash | pass_?hash
      | (^|(user|admin|auth|db|smtp|imap|ftp|ldap|proxy|login|hashed)_?)pass
      | salt | psk | ha1b? | hmac | cookies? | authorization(_header)? | code_?(verifier|challenge)
      | (access|auth|authentication|session|encryption|crypto|cipher|master|server|stored|shared
          |client|consumer|app|license|licence|activation|reset|recovery|verification|confirmation
          |mfa|2fa|tfa|webhook|hmac|aes|ssh|ssl|tls|stream|push|service_?(role|account))_?key
      | (mfa|2fa|tfa|two_?factor)_?seed | (seed|recovery)_?phrase | mnemonic | security_?stamp
      | (security|recovery)_?answer | session_?data | (device|user)_?code_?hash
      | (remember|reset|activation|confirmation|session|auth|login)_?(digest|hash)
      | (invite|invitation|unsubscribe|feed|rss|ical|share|login|otp|totp)_?key | key_?auth | p256dh
      | (wifi|wlan|wpa|enroll?ment|pairing|registration)_?key
      | snmp_?community | oauth | (reset|magic|login)_?link
      | connection_?(string|uri|url) | dsn | (database|db)_?ur[il]
    """
)

# These mean a credential only in a table of accounts or of credentials.
ACCOUNT_CREDENTIAL = _ending(
    r"""^hash | ^digest | ^key | nonce | verifier | sess(ion)?_?id
      | (confirm|confirmation|access|invite|invitation)_?code
    """
)
# These columns are the credential in the tables that the first pattern names.
CREDENTIAL_IN_TABLE = (
    (re.compile(r"(invite|invitation)s?$"), re.compile(r"^(code|link|url)$")),
    (
        re.compile(r"(^|_)share(d_link|_link)?s?$"),
        re.compile(r"^(key|(link_)?hash|(access_)?code)$"),
    ),
    (re.compile(r"push_?(subscription|device)s?$"), re.compile(r"^(auth|keys)$")),
)
ACCOUNT_TABLE = re.compile(r"(user|account|member|login|admin|staff|invite|invitation)s?$")

# In a table of settings, one column names each setting and another holds it.
SETTING_NAME = re.compile(r"(^|_)(key|name|var|variable|attribute|macro|setting|option|param)$")
SETTING_VALUE = re.compile(r"(^|_)(value|val)$")
SECRET_SETTING = re.compile(r"(server|mail|sql)_pass$|(session|auth|access|api)_tokens$")
_CONFIGURATION = r"config(uration)?|cfg|conf|setting|env|environment"
SETTINGS_TABLE = re.compile(
    rf"""({_CONFIGURATION}|variable|(^|wp_|site_|system_|app_)(option|parameter|propert(y|ie)))s?
        (_?(entry|entries|items?|values?|data))?$
    """,
    re.VERBOSE,
)
# These describe how to reach another service, so their settings tend to hold its credentials.
CONNECTION_TABLE = re.compile(
    r"""(connection|connector|integration|provider|(data|login|auth)_?source|hook|gateway|plugin
        |instance|destination|oauth\w*|(^|_)(ldap|smtp|sso|app))s?
        (_?(attribute|propert(y|ie)|option|param(eter)?|config(uration)?|setting)s?)?$
      | ^client_attributes$
    """,
    re.VERBOSE,
)
CONNECTION_DETAILS = re.compile(
    rf"""(^|_)({_CONFIGURATION}|auth|header)s?(_?(json|data|ya?ml))?$
      | ^(options|properties|params|parameters|extra|data|key|keys)$
    """,
    re.VERBOSE,
)
CONNECTION_COLUMN = re.compile(
    rf"""(provider|connection|connector|integration|gateway|auth|oauth|oidc|saml|sso|ldap|smtp|imap
        |api|db|database)_({_CONFIGURATION}|option|param|parameter|header)s?(_json)?$
    """,
    re.VERBOSE,
)
# Anyone who has such an address can post through it.
WEBHOOK_ADDRESS = re.compile(r"(slack|discord|teams|incoming)_?\w*hook(_?ur[il])?$")

IDENTITY_NUMBER = _ending(
    r"""ssn | social_?(security|insurance)(_?(number|num|no))?
      | national_?(id|insurance|identity)(_?(number|num|no))? | passport(_?(number|num|no))?
      | drivers?_?licen[cs]e(_?(number|num|no))? | aadhaa?r(_?(number|no))?
      | nino | ni_?(number|no) | cpf | bsn | pesel | personnummer | mothers?_?maiden_?name
    """
)
CARD_NUMBER = _ending(
    r"""(credit|debit|bank)_?card(_?(number|num|no))? | (^|payment_|full_)card_?(number|num|no|pan)
      | cc_?(number|num|no) | ^pan | track_?[12]_?data
    """
)
CARD_TABLE = re.compile(
    r"(^|bank_?|credit_?|debit_?|payment_?|saved_?|stored_?)cards?$|payment_?methods?$"
)
NUMBER = _ending("^number")
ACCOUNT_NUMBER = _ending(
    r"""iban | (bank_?)?(account|routing)_?(number|num|no) | bank_?(account|acct) | sort_?code
      | (tax|taxpayer)_?(id|number|no)(_?(number|num|no))? | card_?(number|num|no)
    """
)

# Random values under these names identify something, and unlock nothing.
IDENTIFIER = re.compile(
    r"""(ids?|ref|reference|number|no|sku|serial|slug|name|path|file|url|uri|address|version|etag
          |revision|checksum|fingerprint|thumbprint|commit|sha\d*|md5|barcode|imei|gtin|ean|upc)$
      | (file|content|blob|body|data|commit|tx|transaction|block|url|source|image|blur|geo|git)
        _?(hash|digest)
      | (public|pub|idempotency|cache|storage|object|file|s3|dedupe?|lookup|translation)_?key
      | tracking | gravatar | avatar
    """,
    re.VERBOSE,
)
SESSION_ID = re.compile(r"(^|_)(sess(ion)?_?id|sid)$")

# These describe a row of credentials or of history, and hold no part of it.
DESCRIPTIVE = re.compile(
    r"""(^|_)(
        op | operation | action | event | verb | table | tbl | tablename | schema | relation | model
      | entity | column | field | who | whodunnit | user | username | actor | author | owner | role
      | tenant | agent | addr | host | device | platform | pk | note | comment | abilities
      | permissions
    )$""",
    re.VERBOSE,
)

CREDENTIAL_TABLE = re.compile(
    r"""(token|credential|secret|password|passkey|authenticator|nonce|otp|jwk|keypair|(^|_)key
        |(api|access|signing|ssh|encryption|crypto|private)_?key
        |(oath\w*|t?otp|2fa|mfa)_user|otp_?device|otp_\w+device|two_?factor
        |(mfa|2fa|auth)_(factor|challenge|device|method|request|state)
        |(webauthn|login)_challenge|(oauth\d?|oidc|openid|saml|sso)\w*_(state|request|association)
        |persistent_login|remember_?me|key_?store|vault
        |flow_state|relay_state|password_?(reset|history|histories)\w*|magic_?link|verification
        |(email|phone)_?confirmation|oauth\w*(grant|code|authorization)
        |(auth|authorization|verification|recovery|backup|reset|login|otp|device)_?code)s?$
    """,
    re.VERBOSE,
)
# A table named tokens or verifications may be about coins or parcels. These columns say it is not.
CREDENTIAL_PART = re.compile(
    r"(^|_)(key|code|hash|digest|value|data|content|jti|expires?|revoked|redirect|series)(_|$)"
)
SESSION_TABLE = re.compile(r"sessions?(_(store|data|attribute|activation|record|id|cache)s?)?$")
SIGN_IN_TABLE = re.compile(r"(auth|login|web|http|sso|oauth\d?|django|spring)_?sessions?$")
# The same goes for the sessions of a conference or a gym.
SESSION_PART = re.compile(
    r"""^(sess|sid|data|vars|payload|ip|ip_address|user_agent|not_after|last_activity)$
      | ^sess(ion)?_?(key|data|value|content)$ | ^(value|content|cookie)$ | (^|_)session$
      | attribute_bytes | token | expir | ^last_?(access|active|seen|used)
    """,
    re.VERBOSE,
)

_HISTORY = (
    r"histor(y|ies|ical)|hist|audits?|logs?|versions?|revisions?|archives?|changes|backup|bak"
)
HISTORY_TABLE = re.compile(
    rf"(^|_)({_HISTORY}|journal|logged|trail)(_|$)|historical|log_?entr|(audit|change|event)log"
)
HISTORY_AFFIX = re.compile(rf"^(\w*historical|audit)_?|_?({_HISTORY}|aud|old|copy)(_logs?|_\d+)?$")
AUDIT_TABLE = re.compile(r"audit_?(log|trail|entr|event|record)|log_?entr|logged_actions|admin_log")
# These hold a whole row, or the values that changed in it.
ROW_COPY = re.compile(
    r"""^(old|new|before|after|previous|prev|original)
        (_?(row|data|values?|val|record|state|json|text|image))?$
      | ^(row|record|object|entity|serialized|pickled)(_?(data|changes|before|after|json|text))?$
      | ^(data|row)_(before|after|old|new)$
      | (^|_)(changes|changed_fields|diff|delta|snapshot)(_text)?$
    """,
    re.VERBOSE,
)
VERSIONS_TABLE = re.compile(r"(revision|history|histories|activity_?log)s?$")
PAYLOAD = re.compile(r"^(payload|data|content|properties|details?)(_json)?$")
COPY_AFFIX = re.compile(r"^(old|new|previous|prev)_|_(old|new|before|after)$")

BOOKKEEPING_TABLE = re.compile(
    r"""alembic_version | ar_internal_metadata | flyway_schema_history | goose_db_version
      | ((django|prisma|knex|schema|typeorm|drizzle)_)?migrations(_lock)? | sequelize_?meta
      | databasechangelog(lock)? | ef_?migrations_?history | spatial_ref_sys
      | (django_|object_?)?cache(_locks|_table)? | solid_cache_entries | (failed|delayed)_jobs
    """,
    re.VERBOSE,
)
