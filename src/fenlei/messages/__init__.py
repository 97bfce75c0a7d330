"""The one catalogue of all that a user can read. `locale/` has its Chinese."""
