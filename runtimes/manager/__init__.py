"""The Manager: it routes a goal to a runtime by its mode, and archives what comes back for the judge."""
