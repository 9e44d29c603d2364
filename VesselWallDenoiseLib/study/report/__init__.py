"""The study's report: one HTML page, with its tables and figures beside it."""
