"""The English words that mean something to the parser, other than those in the grammar."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


Phrases = dict[str, list[list[str]]]  # They are listed in order, under their first word.


def phrases(text: str) -> Phrases:
    found: Phrases = {}
    for phrase in map(str.split, text.split(",")):
        found.setdefault(phrase[0], []).append(phrase)
    return found


SETTING = words(
    "set change update modify edit correct fix make put alter amend adjust switch replace"
)
VERBS = SETTING | words(
    """show list find get display fetch search select view look pull give add create insert rename
    clear unset delete remove erase drop move assign reassign mark send notify tell email call save
    refund cancel approve commit keep leave let ask check confirm undo copy merge increase decrease
    raise reduce do"""
)
NEGATIONS = words(
    """not never no nor neither don't dont doesn't didn't isn't aren't wasn't shouldn't won't can't
    cannot except excluding without unless but"""
)
ARITHMETIC = words(
    """increase decrease raise reduce increment decrement double triple halve half multiply divide
    subtract plus minus times percent twice + * / % += -="""
)
# Words that qualify a request, and so cannot be taken for part of an unquoted value.
QUALIFIERS = words(
    """if unless except excluding but or when whenever where whose who which while until till once
    because since cause provided assuming only instead rather than then also too maybe perhaps
    probably otherwise else respectively same whatever whichever after before"""
)
# Ordinary in a note, and a sign of more grammar in any other value.
CLAUSE_WORDS = (
    NEGATIONS
    | ARITHMETIC
    | words(
        """is are was were be been has have had should must will would can could it its he she him
        his her they them their i we us me my our you your this that these those all every each any
        some both there here please pls plz thanks thx thank now again asap today tomorrow tonight
        yesterday later soon next last ago immediately right away quickly first already just still
        everywhere as by like about over under above below between within per via using having
        called named titled sorted ordered limit uppercase lowercase caps capitals capitalized
        reversed something anything everything someone somebody everyone nobody another other others
        more less higher lower bigger smaller longer shorter cheaper starts starting ends ending
        begins beginning contains containing matches matching equals similar different
        null nil none nothing empty blank missing default random current previous original
        ok okay yes lol oops sorry actually wait set change update delete remove somehow anyway
        though going forward onwards forever today's afterwards meanwhile"""
    )
)
# Allowed between the capitalised words of a name: "Songs for the Deaf".
JOINERS = words("and of the a an & de da do dos del der den la le van von y")
PREPOSITIONS = words("to for in on at from with into onto off")
# They point at a value or at rows, where a value would be one.
VAGUE = words(
    """new old correct wrong updated changed fixed corrected removed deleted cleared one ones data
    details info information history record records row rows entry entries duplicate duplicates
    table column field value values account accounts list count number id ids stuff things"""
)
TIMES = words(
    """monday tuesday wednesday thursday friday saturday sunday january february march april may
    june july august september october november december"""
)
COURTESIES = words("please pls plz thanks thx cheers ty asap")
NOT_NAMES = (VERBS | QUALIFIERS | CLAUSE_WORDS | PREPOSITIONS | VAGUE | COURTESIES) | words(
    "hi hello hey help what why how"
)
NULLS = words("null none nil nothing empty blank")
TRUTHS = dict.fromkeys(words("true yes y on 1"), True) | dict.fromkeys(
    words("false no n off 0"), False
)
NUMBERS = {
    word: number
    for number, word in enumerate(
        (
            *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"),
            *("ten", "eleven", "twelve"),
        )
    )
} | {"fifteen": 15, "twenty": 20, "fifty": 50}
CURRENCIES = words("dollar dollars usd euro euros eur pound pounds gbp bucks $ \u20ac \u00a3")

# Enough to tell "customers in Chile" from "customers in Paris". Georgia is also a state.
COUNTRIES = words(
    """afghanistan albania algeria andorra angola argentina armenia australia austria azerbaijan
    bahamas bahrain bangladesh barbados belarus belgium belize benin bhutan bolivia botswana brazil
    bosniaandherzegovina brunei bulgaria burkinafaso burundi cambodia cameroon canada chad chile
    china colombia congo costarica croatia cuba cyprus czechia czechrepublic denmark ecuador egypt
    dominicanrepublic elsalvador england eritrea estonia ethiopia fiji finland france gabon gambia
    germany ghana greece guatemala guinea guyana haiti honduras hungary iceland india indonesia iran
    iraq ireland israel italy jamaica japan jordan kazakhstan kenya kosovo kuwait kyrgyzstan laos
    latvia lebanon lesotho liberia libya liechtenstein lithuania luxembourg madagascar malawi
    malaysia maldives mali malta mauritania mauritius mexico moldova monaco mongolia montenegro
    morocco mozambique myanmar namibia nepal netherlands newzealand nicaragua niger nigeria
    northkorea northmacedonia norway oman pakistan panama papuanewguinea paraguay peru philippines
    poland portugal qatar romania russia rwanda saudiarabia scotland senegal serbia sierraleone
    singapore slovakia slovenia somalia southafrica southkorea southsudan spain srilanka sudan
    suriname sweden switzerland syria taiwan tajikistan tanzania thailand togo trinidadandtobago
    tunisia turkey turkmenistan uae uganda uk ukraine unitedarabemirates unitedkingdom unitedstates
    uruguay usa uzbekistan venezuela vietnam wales yemen zambia zimbabwe"""
)
