"""`fewdim backup` and `fewdim restore`.

A backup has the same form whatever it was taken from, so it can also move a deployment between
SQLite and PostgreSQL, or between a folder and S3.

folder.py    the backup's files and their checksums
records.py   copying the tables from one database to another
taking.py    the backup
restoring.py the restore
"""
