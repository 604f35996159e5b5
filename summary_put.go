package hfilekit

// PutSummary is the part of a Summary about Puts.
type PutSummary struct{}
