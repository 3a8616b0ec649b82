"""All that the service keeps: records in SQL, and files beside them.

A file is written under a key that is never used again, and counts only once a committed record
names it. So nothing half-written is ever seen, and a file can be cached by its key for good.
"""
