"""What every page uses: its query, its template, forms and wording."""
