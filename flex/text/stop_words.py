"""Every list of words that flex ignores or counts for less. The prompt hook loads this, so it imports nothing."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FUNCTION_WORDS = _set("""
    a about after again all also am an and any are as at be because been before being both but by can cannot could
    did do does doing each for from had has have having he her here hers him his how i if in into is it its just me
    might more most much my no nor not of on once only or other our ours she should so some such than that the their
    theirs them then there these they this those to too us very was we were what when where which while who whom why
    will with would you your yours
""")
"""Grammar alone. A search ignores only these, since its user chose each word."""

FILLER_WORDS = FUNCTION_WORDS | _set("""
    above absolutely actually ago agreed ahead almost along already alright always another anymore anyone anything
    anyway aren around away awesome back basically below between cant cheers chose cool couldn decided definitely
    didn didnt discussed doesn doesnt don done dont down during earlier either else enough even ever every
    everything exactly few further get gets getting give go goes going gone good got great hadn hasn haven hello hey
    hi hmm however im instead isn isnt itself know last later let lets lgtm like ll lot may maybe mentioned mine
    must myself nah need needed needs neither never nice nope nothing now obviously off oh ok okay one onto oops
    originally others out over own perfect perhaps please pls previously probably quite rather re really recall
    remember remind said same say see seem seemed seems settled shall shouldn simply since someone something
    somewhere sorry still stuff sure talked tell thank thanks thats thing things think though through thx ugh under
    until up upon use used uses using ve via want wanted wants wasn way well went weren whatever whats whether whose
    within without won wont wouldn yeah yep yes yesterday yet yup
""")
"""Words of a prompt that say nothing about its subject. Recall, notes and the team server ignore them."""

EVERYDAY_WORDS = _set("""
    add afternoon agree answer app apply approach approve ask bad best better big bit branch break broke broken bug
    build call came cancel carry case change check choose clarify clean code come commit confirm continue correct
    create current day decide describe detail different easy elaborate end error evening example explain fail
    failure feature file finally find fine finish first fix folder follow found full function good half handle
    happen help hold idea implement issue keep kept kind large leave left line lint list little long look made main
    make many mean meant merge method mind minute morning move name new next night number old open option output
    part pass pick place plan point possible pr prefer problem proceed project push put question ran read ready
    reason redo remove repeat reply repo repository rerun rest result retry revert review right run save second
    sense set short show simple skip small sound start status step stop suggest suggestion summarise summarize
    summary support take talk task test third thought three time today told took tool tried try turn two understand
    undo update user version wait week whole word work write written wrong wrote
""")
"""Words that any coding session has. They count for less, since a small history cannot show that they are common."""

NO_TOPIC_WORDS = FUNCTION_WORDS | _set("""
    above add added already another aren back change changed changes check code com continue current currently didn
    doesn don done down either even every file files first get gets give going good got help home http https instead
    isn keep know last let like look looks made make makes may must need needed needs never new next now off okay
    one out over own please ran really run same see set show since something still sure take tell thanks thing
    things think through try two under until update updated use used user users uses using via want way well whether
    without won work working works yes yet
""")
"""Words that neither link two sessions nor label a group of them."""

CODE_QUESTION_WORDS = FUNCTION_WORDS | _set("""
    actually anything anywhere away code codebase define defined doesn don happen happens implement implementation
    implemented implements instead isn like live lives located logic look looks need out over own place please repo
    responsible s something still t tell thing things through up upon via want way whether without work works
""")
"""Words with which people ask about code. `locate` ignores them."""

VAGUE_WORDS = _set("""
    able already always another automatically back become becomes between certain come comes different either else
    end ends even ever every exactly get gets give given go goes got handle handled handles inside know made make
    makes many may new normal off often one ordinary put really right several simple single someone sometimes
    specific straight supposed sure take takes thing together turn turned turns two use used uses using usual
    various went whole
""")
"""Words that `locate` counts for less: code may use them, but they seldom say which code is meant."""

SYNTAX_WORDS = _set("""
    and any const def elif else false for function if in int is let new none not or return self str this true
""")
"""Keywords of programming languages, which are left out of the code that is shown to the embedding model."""
