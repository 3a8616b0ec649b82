"""The type of every result, by subject.

They are typed dictionaries, so a result is the same JSON in the library, over HTTP and in the
client. Where the fields depend on the kind of model, `task` says which they are.
"""
