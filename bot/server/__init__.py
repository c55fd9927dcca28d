"""The long-running server: DBOS workflows, cluster locks and the HTTP listener."""
