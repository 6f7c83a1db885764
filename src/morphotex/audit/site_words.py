"""What the words of a column say of it. Counts alone cannot tell a site from a diagnosis code or a grade."""

import re
from collections.abc import Collection

from morphotex.io.tables.cells import name_words, value_key

_PLACE = (
    r"hospitals?|h[oô]pital|ospedale|\w*krankenhaus|\w*ziekenhuis|szpital|[ck]l[ií]ni(cs?|k|kum|que|ca|ek)"
    r"|cent(er|re|ro)s?|\w*zentrum|institut\w*|universit\w*|sites?|scanners?|больница|клиника|центр|医院|病院"
)
_SITE_HEADING = re.compile(
    rf"{_PLACE}|location|standort|facility|lab|laboratory|source|origin|provenance|cohort|dataset|country"
    r"|city|batch|plate|device|machine|instrument|camera|microscope|vendor|manufacturer"
)
_SITE_VALUE = re.compile(_PLACE)
_FACT_HEADING = re.compile(
    r"diagnos\w*|dx|findings?|icd\w*|snomed|grade|grading|stage|staging|severity|score|rating|(sub)?type"
    r"|(sub)?class|label|category|histolog\w*|patholog\w*|malignan\w*|\w*rads|outcome|status|symptoms?"
    r"|treatment|therapy|genotype|mutation|sex|gender|age|anatom\w*|body|organ|lesion|tumou?r|primary|biopsy"
    r"|pain|infection|locali[sz]ation"
)
_FACT_VALUE = re.compile(
    r"y|n|yes|no|ja|nein|oui|non|s[ií]|true|false|t|f|m|(fe)?male|l|r|left|right|pos(itive)?|neg(ative)?"
    r"|(not)?present|absent|(ab)?normal|good|poor|none|mild|moderate|severe|low|medium|high|never|former"
    r"|current|benign|malignant|unknown|\(blank\)|\++|-|(grade|stage|[gtn])(\d|i{1,3}|iv)[abc]?|i{1,3}|iv"
)
_BODY_PART = re.compile(
    r"left|right|upper|lower|inner|outer|lobe|apex|anterior|posterior|medial|lateral|proximal|distal|head|neck"
    r"|face|scalp|trunk|torso|back|chest|abdomen|pelvis|arm|hand|leg|foot|extremity|skin|bone|brain|frontal"
    r"|temporal|parietal|breast|lung|liver|kidney|stomach|colon|rectum"
)


def is_fact(heading: str, values: Collection[str]) -> bool:
    """Say whether a column tells of the patient or the disease, as a grade or an answer of yes or no does."""
    if _has(_FACT_HEADING, heading):
        return not _has(re.compile("scanner|device|machine|camera|hospital"), heading)
    in_body = 2 * sum(_has(_BODY_PART, value) for value in values) > len(values)
    return in_body or all(_FACT_VALUE.fullmatch(value_key(value)) for value in values)


def names_site(heading: str, values: Collection[str]) -> bool:
    """Say whether a column's heading, or many of its values, name a place or an instrument."""
    return _has(_SITE_HEADING, heading) or 4 * sum(_has(_SITE_VALUE, value) for value in values) > len(values)


def _has(pattern: re.Pattern[str], text: str) -> bool:
    return any(pattern.fullmatch(word.rstrip("0123456789")) for word in name_words(text))
