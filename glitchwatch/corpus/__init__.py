"""Clean frames and real renderer faults, by game: what models are trained and measured on."""
