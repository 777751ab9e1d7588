"""What words say of the feet: notes, reports, complaints and the names of codes. No I/O."""
