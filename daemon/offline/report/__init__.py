"""The report for an auditor, as a page."""
