"""What each request does. Handlers take and give plain data, and know no transport.

A protocol or a page is a thin layer over `Service` (service.py).
"""
