"""HTTP. Routes are thin: they read a request, call a handler and shape the reply."""
