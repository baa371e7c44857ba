"""Projects, git history, runs and the job table. All SQL is here.

Start with project.py, whose `Tracker` most functions take, and with runs.py. They rest on storage/. On them rests
queue/, and on that history/, reviews/, experiments.py and sides.py.
"""
