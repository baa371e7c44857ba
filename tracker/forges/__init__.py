"""Talks to GitLab, GitHub and Gitea, and stores what the bot has seen and posted there."""
