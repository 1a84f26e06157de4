"""The sentences about tables that Local understands. `notation.py` explains the notation."""

from sayso_workers.providers.local.cues import OPENINGS
from sayso_workers.providers.local.notation import Grammar
from sayso_workers.providers.local.slots import (
    calculation_slots,
    parent_slots,
    row_slots,
    table_slots,
    value_slots,
)
from sayso_workers.providers.local.words.lexicon import SETTING

_ROWS = {
    "rows": "<head> {<filter> $flag:filtered}",
    "head": """
          [<every> $flag:many | the | a | an] {$state:where} $table [<record>] [<identity>]
        | [all [of] $flag:many] <selected> $selection
        | [the] ($parent | $named_parent) 's {$state:where} $table [<record>]
        | $label:person""",
    "every": "all [of] [the | our | my] | every | each | any | both",
    "record": "record | row | entry | table $flag:many | (records | rows | entries) $flag:many",
    "selected": """
          (these | those) $flag:many [selected] [$table | rows | records | ones]
        | them $flag:many
        | this ($table | row | record | one) $flag:one
        | [the | my] (selected | highlighted | checked) ($table | rows | records | ones | row)
        | (the | my) [current] selection""",
    "identity": """
          [id | ids | number | numbers | no ['.'] | '#' | ':'] $keys
        | $label | (named | called | titled) $label:called""",
    "filter": """
          [','] (where | whose | with | having | for which | that have | who have | that has
                 | who has | which have | which has | have | has) <conditions>
        | [<that_is>] (of | for | from $flag:from | on | in | by | under | belonging to
                       | assigned to) [the] $parent
        | [<that_is>] (of | for | on | by | belonging to) [the] $named_parent
        | (that belong | that belongs | belong) to [the] $parent
        | [<that_is> | who live | living | based | located | live] (in | from) [the] $place
        | [<that_is> | that | who] $column <comparison>
        | [<that_is>] $column:date (on $op:eq $test | (in | during) $period)
        | $column ('=' | '==' | is) $op:eq $test
        | [<that_is> | of | costing | worth] $the:amount <order_comparison>
        | [<that_is>] $the:amount (cheaper than $op:lt | more expensive than $op:gt) $test
        | [<that_is>] [dated | made | placed | issued] $the:date
          ((from | in) $period | (on | from) $op:eq $test | <time_comparison>)
        | <that_is> $state:where
        | (without | missing | with no) [a | an | any] $column $null:is_null""",
    "that_is": "[that | who | which] (are | is | were | was)",
    "conditions": """
        $flag:filtered <condition> {(and | ',' [and]) [where | whose | with] <condition>}""",
    "condition": """
          [<article>] [$table ['s]] $column (
              [<is>] <comparison> | (<is> | of | '=' | '==' | ':') $op:eq $test
            | $op:eq $test:terse | $op:eq $truth
            | [<is>] $test:bound (or (more | over | above | higher | greater | later) $reop:ge
                                | or (less | fewer | under | below | lower | earlier) $reop:le))
        | (no | missing | empty) $column $null:is_null
        | (a | an) $column $present
        | [<article>] [full] name [<is> | '='] $label:person""",
    "article": "the | a | an | its | their | his | her",
    "is": "is | are | was | were | 's",
    "comparison": """
          <order_comparison> | <time_comparison>
        | (equals | equal to | equal | exactly | set to) $op:eq $test
        | (<not> [equal to] | '!=' | '<>' | '\u2260' | other than | different from
           | (does not | doesn't) equal) $op:ne $test
        | (contains | contain | containing | includes | including | mentions | mentioning)
          [the (word | text)] $op:contains $test
        | (starts | start | starting | begins | begin | beginning) with $op:starts_with $test
        | like $like
        | (in | one of | any of) ('(' $list:in ')' | $list:in)
        | <not> (in | one of | any of) ('(' $list:ne ')' | $list:ne)
        | (null | empty | blank | missing | unset | <not> set) $null:is_null
        | (<not> (null | empty | blank | missing) | present) $null:not_null
        | is set $null:not_null""",
    "not": "not | isn't | aren't",
    "order_comparison": """
          ('>' | over | above | exceeds | exceeding | <more> than) $op:gt $test
        | ('<' | under | below | <less> than) $op:lt $test
        | ('>=' | '\u2265' | [of] at least | (no | not) less than | <more> <or_equal>) $op:ge $test
        | ('<=' | '\u2264' | [of] at most | up to | (no | not) more than | <less> <or_equal>)
          $op:le $test
        | between $op:ge $test and $op:le $test""",
    "more": "more | greater | higher | larger | bigger",
    "less": "less | fewer | lower | smaller",
    "or_equal": "[than] or equal [to]",
    "time_comparison": """
          (after | later than) $op:gt $test:date | (before | earlier than) $op:lt $test:date
        | (since | on or after) $op:ge $test:date | (until | on or before) $op:le $test:date
        | between $op:ge $test:date and $op:le $test:date
        | from $op:ge $test:date (to | until | through) $op:le $test:date""",
}

_FIND = {
    "find": """
          <show> [<columns> (of | for | from | on)] <found>
        | <show> <head> 's <columns>
        | select ('*' | <columns>) from <found>
        | <show> (everything | [all] [the] (rows | records | details | info))
          (in | from | of | for | about | on) <found>
        | (which | what) $table (does | do) ($parent | $named_parent) have
        | (which | what) $table [do we have | are there | exist] {<filter>} <ordering>""",
    "show": """
          (show | give | get | find | fetch | tell | bring) [me | us] [a list of]
        | list [of] | display | view | see | select | retrieve | lookup | search [for] | open
        | (look | pull | bring) up | look (for | at) | (what | who | which) (<is>)
        | (are | is) there | do we have""",
    "columns": "[the] $column {(',' [and] | and) [the] $column}",
    "found": "(<rows> | [the] <ranked> {<filter>}) <ordering>",
    "ranked": """
          (top | highest | largest | biggest) [$limit] $table $flag:descending $flag:ranked
        | (bottom | lowest | smallest) [$limit] $table $flag:ranked
        | $limit (top | highest | largest | biggest) $table $flag:descending $flag:ranked
        | $limit (lowest | smallest) $table $flag:ranked
        | first [$limit] $table $flag:first
        | last $limit $table $flag:last
        | $limit $table
        | ($limit <extreme> | [top] <extreme> $limit | top $limit <extreme>) $table
        | <extreme> $table $best""",
    "extreme": """
          (latest | newest | most recent) $the:date $sort:desc | earliest $the:date $sort:asc
        | cheapest $the:amount $sort:asc | most expensive $the:amount $sort:desc""",
    "ordering": """
        [ [','] [and] [sorted | ordered | sort | order | ranked] by <sort>
          {(',' | [','] then [by] | and) <sort>} {<filter>}
        | with the (highest | largest | biggest | greatest | most | latest) $column $sort:desc $best
        | with the (lowest | smallest | least | fewest | earliest) $column $sort:asc $best
        | [','] (newest | latest | most recent) first $the:date $sort:desc ]
        [[','] (limit [to] | limited to | top | first | max | only) $limit [rows | results]]""",
    "sort": """
        [the] $column ( $sort:default
          | [','] [in] (desc | descending | (highest | largest | newest | latest) first
                        | (high | highest) to (low | lowest)) [order] $sort:desc
          | [','] [in] (asc | ascending | (lowest | smallest | oldest | earliest) first
                        | (low | lowest) to (high | highest)) [order] $sort:asc )""",
}

_UPDATE = {
    "update": """
          <set> (<after_set> | <rows> <changes>)
        | update $table $flag:many set <assignments> <scope>
        | (for | on | in) <rows> [',' | ':'] <edit>
        | (rename | retitle) <rows> (to | as | <arrow>) $the:title $target $value
        | (rename | retitle) <rows> $the:title $target $value:absent
        | rename <rows> (to | as) $full_name
        | <clear> <cleared>
        | (mark | flag | set | make) <rows> [as | to] $state:set
        | (activate | reactivate | enable) <rows> $the:switch $truth:set
        | (deactivate | disable) <rows> $the:switch $truth:unset
        | (assign | reassign) <rows> to $the:assignee $target $value
        | (mark | flag) <rows> as $the:status $target $value
        | (move | assign | reassign | transfer) <rows> to [the] $column:parent $target $value
        | assign $column:parent $target $value to <rows>
        | give <rows> (a | an | the) [new] <target> [of | ':'] $value:terse
        | (<rows> ['s] <target> | <target> <of> <rows>) <should_be> <more_changes>
        | (<rows> ['s] | <rows> ':') <target> (<arrow> | '=') $value <more_changes>
        | <rows> ((should | must | needs to) have | needs) <target>
          (of $value | <becomes> | $value:terse) <more_changes>
        | <rows> (wants | needs | would like) <target> (changed | updated | set) to $value
        | <rows> should be (called | named | renamed [to]) $the:title $target $value
        | [the] new <target> <of> <rows> (is | ':') $value
        | (<rows> 's <target> | <target> <of> <rows>) (changed | updated | set) to $value""",
    "set": " | ".join(sorted(SETTING)),
    "after_set": """
          <target> <of> <rows> (<becomes> <more_changes> | $value:absent)
        | <assignments> <scope>
        | <rows> 's <assignments>
        | ([the] [full] name of <rows> | <rows> 's [full] name) to $full_name""",
    "changes": """
          [':' | ',' | '-' | with | so [that] | to have] <assignments>
        | [':' | ',' | and | to] (set | change | setting) <assignments>
        | [':' | ',' | and] <clear> <nulls>""",
    "edit": "<set> <assignments> | <clear> <nulls>",
    "scope": """
          [','] (<of> | to) <rows>
        | [','] where <conditions> $implied""",
    "of": "of | for | on | in",
    "target": "[<article>] [new] [$table ['s]] $column $target [field | column | value]",
    "arrow": "'->' | '=>' | '\u2192'",
    "becomes": """
          (to [be] | '=' | ':' | <arrow> | is | equal to) $value
        | (as | with | into) $value:terse
        | from $old to $value""",
    "assignment": "<target> (<becomes> | $value:terse)",
    "should_be": """
        [','] ((should | must | needs to) [now] be | is now | has changed to) $value:terse
        | (should | must | needs to) be (set | changed | updated) to $value""",
    "assignments": "<assignment> <more_changes>",
    "more_changes": """
        {(and | ',' [and] | '&') ([<set> | also] <assignment> | <clear> <target> $clear)}""",
    "clear": """
          (clear | blank | null | wipe | empty) [out] | unset | erase | remove
        | delete $flag:deleting""",
    "nulls": "<target> $clear {(and | ',' [and]) <target> $clear}",
    "cleared": "<nulls> (from <rows> | <scope>) | <rows> 's <nulls>",
}

_CREATE_AND_DELETE = {
    "create": """
          (<add> [a | an | one | another] [new] | new | insert into) $table [<record>] <contents>
        | <add> [a | an] [new] $table $flag:many (named | called | ':') $names
        | <add> $table $names
        | (add | insert) $name (to | as) [the | a | an] [new] $table [table | list]
        | (add | put | link | attach | assign) $link $column:parent $target $value
          (to | on | in | into | onto | with) [the] $column:parent $target $value""",
    "add": "add | create | insert | register | make",
    "contents": """
        [[':'] $name | [','] (named | called | titled) $name:called]
        [[':' | ',' | '-'] [with | where | whose | having | and] <field> <fields>
          | '(' <field> <fields> ')' | <owner> <fields>]""",
    "fields": "{(and | ',' [and] | [','] [and] with) <field> | <owner>}",
    "field": """
        <target> ((is | '=' | ':' | of | as | set to) $value | $value | $truth:set)""",
    "owner": "(for | to | on | in | by | under) [the] $column:parent $target $value",
    "delete": """
          ((delete | erase | destroy | purge | get rid of) | (remove | drop) $flag:removing) <rows>
          [from the (database | system)]
        | delete from $table $flag:many where <conditions>
        | (remove | delete | drop | take | unlink) $link [the] $parent (from | off | out of) [the]
          $parent""",
}

_CALCULATIONS = {
    "count": """
        (how many | count [of] | [<show>] [the] number of) $measure:count <rows>
        [are there | do we have | exist | (does | do) ($parent | $named_parent) have $flag:filtered]
        {<filter>} [<grouping>]""",
    "total": """
        [<show>] [the] ( <measure> [of] [the] $column $of_column (of | for | in | across) <rows>
                       | <measure> [of] $table $column $of_column {<filter>}
                       | <measure> $the:amount $of_column $flag:implied [of] <rows> )
        [<grouping>] $measured""",
    "measure": """
          (total | sum) $measure:sum | (average | avg | mean) $measure:avg
        | (minimum | min) $measure:min | (maximum | max) $measure:max""",
    "grouping": "([grouped] by | per | (for | in) each) <group> {(and | ',') <group>}",
    "group": """
          $column $group
        | $no_column $the:date (year $group:year | month $group:month | day $group:day)""",
    "adjust": """
        ((increase | raise) | (decrease | lower | reduce | cut) $flag:lowering)
        ( <target> <of> <rows> by $difference | <rows> ['s] <target> by $difference
        | <target> by $difference <scope>
        | (these | those) $flag:many $selection <target> by $difference )""",
}

_REQUESTS = {
    "request": """
          <find> | <count> | <total> | $do:update <adjust>
        | $do:update <update> | $do:create <create> | $do:delete <delete>""",
    # "delete album 3 and artist 4" says its verb once.
    "next update": "$do:update <after_set>",
    "next delete": "$do:delete [the] $table <identity>",
    "next create": "$do:create (a | an | another) [new] $table <contents>",
    "alone": "$flag:verbless <found>",
}

RULES = _ROWS | _FIND | _UPDATE | _CREATE_AND_DELETE | _CALCULATIONS | _REQUESTS
SLOTS = (
    table_slots.SLOTS
    | row_slots.SLOTS
    | parent_slots.SLOTS
    | value_slots.SLOTS
    | calculation_slots.SLOTS
)
GRAMMAR = Grammar(RULES, SLOTS, OPENINGS)
