"""Find installed fonts for the characters that matplotlib's own font lacks."""

from collections.abc import Iterable

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

OWN_FAMILY = "DejaVu Sans"


def families_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """The families that together cover the texts, and the characters that none has."""
    families = [OWN_FAMILY]
    wanted = _lacking(findfont(FontProperties(family=[OWN_FAMILY])), set("".join(texts)) - {"\n"})
    # Sorted, so that the choice does not depend on the order of a folder's files.
    installed = sorted(
        ("Sans" not in font.name, font.name, font.fname)
        for font in fontManager.ttflist
        # A last-resort font has a box for every character.
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    )
    for _, name, path in installed:
        if wanted and (left := _lacking(path, wanted)) != wanted:
            families.append(name)
            wanted = left
    return families, wanted


def _lacking(path: str, characters: set[str]) -> set[str]:
    try:
        font = get_font(path)
    except (OSError, RuntimeError):  # removed since it was listed, or of a kind it cannot scale
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}
