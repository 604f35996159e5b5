// Package partial marks the errors of a job that may have changed a table, and
// that the same job finishes when it is run again. The command exits with status 3 on them.
package partial

import "errors"

// Err matches every error made by Mark.
var Err = errors.New("stopped part-way")

type partialError struct{ error }

func (e partialError) Unwrap() []error { return []error{e.error, Err} }

// Mark returns err with the same message, matching Err too. It keeps nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return partialError{err}
}
