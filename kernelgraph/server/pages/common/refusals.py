"""The API's refusals name arguments and settings, which mean nothing to a visitor of a page."""

import re

_REWORDED = (
    (
        r"^(after|before): .* is not a cursor .*",
        "This link leads to no page of the list. Open the list again from its first page",
    ),
    (r"^Variable '\$.*", "The address or the form has a value that this page does not take"),
    (r" must have 1 to [\d,]+ characters, not 0$", " cannot be empty"),
    (r" \(KERNELGRAPH_\w+\)", ""),
    (r"^[a-z][\w.]*: ", ""),
)


def plainly(message: str, field: str = "", label: str = "") -> str:
    """Where the message begins with the name of a form's `field`, it gets that field's `label`."""
    if field and message.startswith(f"{field} "):
        message = label + message.removeprefix(field)
    for pattern, words in _REWORDED:
        message = re.sub(pattern, words, message, count=1, flags=re.DOTALL)
    return message[:1].upper() + message[1:]
