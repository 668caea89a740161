"""The labels, each with its colour and what GitHub shows beside it."""

from policies.issues import briefs

LABELS = {
    briefs.BUILD_LABEL: ("1f6feb", "Have a Builder work on this issue"),
    briefs.PLAN_LABEL: ("8250df", "Have a plan made and approved before any code"),
    briefs.MERGE_LABEL: ("1a7f37", "Land this pull request and its ancestors once they are ready"),
    briefs.HOLD_LABEL: ("6e7781", "Do not land this"),
    briefs.URGENT_LABEL: ("d1242f", "Put this and its ancestors first in the line"),
    briefs.BLOCKED_LABEL: ("bf8700", "The work cannot go on until a person acts"),
    briefs.ESCALATED_LABEL: ("cf222e", "The work needs a decision from a person"),
}
