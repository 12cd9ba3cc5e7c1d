//! Digests, routes and wire messages shared by basemint and basemintd.
