"""Times raggedrnn beside other libraries. `make bench` builds the workers and runs this package."""
