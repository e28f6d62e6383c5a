"""The meaning of each transform op. Importing a module registers its ops."""
