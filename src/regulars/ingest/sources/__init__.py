"""From files, archives, frames and databases to tables of cells."""
