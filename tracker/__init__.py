"""Projects, git history, runs and the job table. All SQL is here."""
