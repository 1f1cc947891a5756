"""A chart's own key to its letters, such as `D = double, otherwise hit`."""

import re
from collections.abc import Iterator, Sequence

from holecard.readers.labels import letters_in

_VERB = r"(?:don'?t split|do not split|no split|hit|draw|stand|stay|stick|double|split|surrender)"
_CODE = r"(?<![^\s,;(|])([sd][3-9][^\w\s=:]{0,2}|p\$|[a-z]{1,3}(?:/[a-z]{1,2})?|\d)"
_DEFINITION = rf"{_CODE}(?: ?[=:] ?| - | means (?:to )?| is |\t)(?={_VERB})"
_CODE_LAST = rf"\b({_VERB}) ?[(=] ?([a-z]{{1,3}}|\d)\b\)?"  # Stand (S)
_AFTER_SPLIT = r"doubl\w+(?: down)? after (?:a )?split\w*|\bdas\b"


def _meaning(code: str, words: str) -> str | None:
    words, conditions = re.subn(_AFTER_SPLIT, " ", words.split(". ")[0])
    verbs = list(dict.fromkeys(re.findall(rf"\b{_VERB}\b", words)))
    if conditions and verbs == ["split"]:
        return "PN"
    hit_from = re.search(r"\bhit\b\D*([3-9])(?: ?\+| or more| cards or more)", words)
    if hit_from and verbs in (["stand", "hit"], ["double", "hit"]):
        return f"{letters_in(verbs[0])}{hit_from[1]}"
    if re.match(r"[sd]\d", code):
        return None
    return letters_in(" ".join(verbs))


def definitions(cells: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """(code in lower case, its letters) for each that a line defines. None is not understood."""
    line = "\t".join(filter(None, cells)).lower()[:2000]
    spaced = line.replace("\t", " ")  # Spaces may have been taken for separators.
    for text in (line, spaced, re.sub(_CODE_LAST, r"\2 = \1", spaced)):
        _, *parts = re.split(_DEFINITION, text)
        if parts:
            break
    for code, words in zip(parts[::2], parts[1::2], strict=True):
        if code != "hit":  # A word of its own, as in the key `Hit, Stand`.
            yield code, _meaning(code, words)
