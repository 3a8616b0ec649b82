"""The small pieces of numerical work that reducers, networks and checks share."""
