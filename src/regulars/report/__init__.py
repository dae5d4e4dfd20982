"""Results to pages, and pages to one offline HTML file."""
