"""The server: HTTP in front of the same queue that the command line uses.

request ─ guard (token, size) ─ routes or kernelgym ─ submission (what a client may ask for)
        ─ jobs (sharing, deadlines) ─ the queue ─ journal (the run folder)
"""
