"""What the trials of a change came to, in plain text."""

from policies.runs.red_green import RedGreen

NOTHING_TRIED = "The Tester approved without running a command or using the browser."
RED_GREEN: dict[RedGreen, str] = {
    "red": "Its new and edited tests make the test command fail without the change. With it, that"
    " passes.",
    "green": "Its new and edited tests pass without the change too, or the test command leaves"
    " them out. They do not show that it does anything.",
    "unloaded": "Its new and edited tests could not be loaded without the change, as when they"
    " import something new. That does not show that their assertions can fail.",
    "base": "The tests already fail on the base, so its new tests show nothing by failing there.",
    "none": "It adds or edits no test file.",
    "unknown": "Its new and edited tests could not be tried without the change.",
}
