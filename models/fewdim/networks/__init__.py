"""The networks. Each module trains one kind and returns it as inference operations."""
