"""Clinical rules that several services share. They read a chart, and do no I/O."""
