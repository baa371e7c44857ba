"""Keeps private shaders' text from outsiders, by withholding it where it is read from the database.

Whatever is read inside `public.withholding` is fit to post. So a page, a route or a report needs no care of its own.
"""
