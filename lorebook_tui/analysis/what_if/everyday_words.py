"""English words that turn up in most role-play, whatever it is about."""

_WORDS = """
a about after again against air all almost along already also always am an and another any anything are arm arms around
as ask asked at away back bad be because bed been before behind being best better between big black body both boy but
by call came can come could dark day days did do does done door down each end enough even ever every eye eyes face far
feel feet felt few find fine first food for found friend from front get girl give go going good got great had hair hand
hands hard has have he head hear heard heart hello help her here herself high him himself his hold home house how i if
in inside into is it its just keep kind knew know last leave left let life light like lips little long look looked
looks love made make man many may maybe me men might mind moment more most mouth move much must my name need never new
next night no nod nods not nothing now of off oh okay old on once one only open or other our out over own people
perhaps person place please put quiet really red right room run said same saw say says see seem she should side slowly
small smile smiles so some someone something soon sorry start still stop such sure take talk tell than thank that the
their them then there these they thing things think this those though thought through time to today together told too
took toward try turn turned turns two under until up us use very voice wait walk want was watch water way we well went
were what when where which while white who why will with without woman word words work world would year years yes yet
you young your
"""
EVERYDAY_WORDS = frozenset(_WORDS.split())
