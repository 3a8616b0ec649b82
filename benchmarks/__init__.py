"""fewdim beside its peers, on the same work and the same cores."""
