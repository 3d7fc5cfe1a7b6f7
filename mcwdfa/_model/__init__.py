"""The model that is fitted, and the loop that climbs its likelihood."""
