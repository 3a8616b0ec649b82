"""What the library raises. Every message is written for the user: the cause, then the remedy.

FewdimError
    InputError        a file, row or setting cannot work
        CellError     one cell cannot be read
        ColumnError   the rows lack a column
        LimitError    it is past a stated limit
    FitError          training ran and gave no usable model
    ModelFileError    the bytes are not a whole fewdim model
"""


class FewdimError(Exception):
    pass


class InputError(FewdimError, ValueError):
    pass


class CellError(InputError):
    pass


class ColumnError(InputError):
    pass


class LimitError(InputError):
    pass


class FitError(FewdimError):
    pass


class ModelFileError(FewdimError):
    pass
