"""Rewords a message for a tester, who has no terminal. The log keeps the original."""

import re

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_NEEDS_TERMINAL = re.compile(r"`glitchwatch|(?<!\S)--[a-z]|^In a terminal")
_ASK = "Show this to whoever set glitchwatch up for you."

# What takes the place of advice that has these words. The first that fits is used.
_REMEDIES = {
    "In a terminal": "",
    "--hotkey": "Close any program that uses those keys, and start watching again.",
    "--quota": 'Click "Open the folder", and delete incidents that you no longer need.',
    "Check the source": "Keep the game in view, with no other window over it, and try again.",
    "--device": "Start watching again. If that does not help, update the graphics driver.",
}


def for_tester(text: str) -> str:
    """The first sentence is the cause, and stays: a flag there is one that the shortcut gave."""
    cause, *advice = _SENTENCE_END.split(text)
    return " ".join(dict.fromkeys(filter(None, [cause, *map(_reword, advice)])))


def _reword(sentence: str) -> str:
    if not _NEEDS_TERMINAL.search(sentence):
        return sentence
    return next((remedy for words, remedy in _REMEDIES.items() if words in sentence), _ASK)
