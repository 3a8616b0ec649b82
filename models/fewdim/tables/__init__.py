"""Read a file, type its columns and turn rows into numbers. Import from the submodules."""
