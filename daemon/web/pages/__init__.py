"""The HTML pages: the overview, the review desk and sign-in. They load nothing from another host."""
