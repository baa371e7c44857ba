"""Reviews a forge's merge requests, and reports regressions on them. docs/merge-requests.md has the rules."""
