"""The docks and their panels. They hold no science: they call the API and show what it returns."""
