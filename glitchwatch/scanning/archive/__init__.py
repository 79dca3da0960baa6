"""Scans many files at once, in worker processes here or on a Dask cluster. See docs/scan.md.

Workers only read. What a plain scan would save, they report, and the client saves it in the order
of the inputs, so that grouping, silencing and the quota see what they would in a plain scan.
"""
