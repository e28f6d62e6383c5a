"""The ops that only minimlir has."""
