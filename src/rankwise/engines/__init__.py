"""Vector stores, one file each. `store.Store` is their interface, and `opening` finds one by its address."""
