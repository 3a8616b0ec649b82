"""From a table and a spec to a model: problem -> splits -> rounds of trials -> report."""
