// Package usage marks the errors that a caller mends by changing the job, not
// the data or the cluster. The command exits with status 2 on them.
package usage

import (
	"errors"
	"fmt"
)

// Err matches every error made by Errorf.
var Err = errors.New("wrong usage")

type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{e.error, Err} }

// Errorf is fmt.Errorf for a usage error.
func Errorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
