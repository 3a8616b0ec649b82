"""Pictures of a model or a sweep. `kinds` lists them without loading matplotlib; `render` draws."""
