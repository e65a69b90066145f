"""For whoever runs the server: probes, metrics, the doctor, backup and restore."""
