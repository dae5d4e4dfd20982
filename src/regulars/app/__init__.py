"""The local web app: forms and buttons over the same requests and pages as the command line and the report."""
