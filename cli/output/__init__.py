"""What commands print, and the HTML reports that they write."""
