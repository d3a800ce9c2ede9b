"""Time chimera-he against its peers. `../README.md` gives the method."""
