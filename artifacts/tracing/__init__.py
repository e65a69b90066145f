"""Traces the figures and quotations in a document to its sources, with no model. The entry point is `tracer.Tracer`."""
