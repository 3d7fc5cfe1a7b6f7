"""The stages of one fit."""
