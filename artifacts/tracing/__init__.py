"""Tracing the figures and quotations in a document to its sources, with no model. `tracer.Tracer` is the way in."""
