package hfilekit

// LoadSummary is the part of a Summary about committing files and verifying a table.
type LoadSummary struct{}
