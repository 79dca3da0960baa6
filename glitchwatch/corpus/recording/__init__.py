"""Records a running game: stills, renderer faults, clips and takes."""
