"""One module for each kind of file. `swarmsim.files` chooses among them."""
