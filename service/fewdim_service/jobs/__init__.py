"""Background work.

payload.py     what a worker is told about a job
queue.py       what any process may do: add a job, stop a job
build.py       which code a workflow belongs to
workflows.py   a job as DBOS workflows, which resume after a crash
tasks.py       the computing, which runs in a worker's slots
sharing.py     whose turn it is in the slots, and time limits
publishing.py  the one transaction that ends a job well
worker.py      the process that runs them
upkeep.py      heartbeats, taking over from lost workers, clearing up
"""
