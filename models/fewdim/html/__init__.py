"""The HTML that the web pages and the report for a reviewer share."""
