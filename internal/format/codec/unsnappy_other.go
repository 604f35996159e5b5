//go:build !amd64

package codec

import "github.com/golang/snappy"

// unsnappy fills dst, which has the decoded length of src.
func unsnappy(dst, src []byte) error {
	_, err := snappy.Decode(dst, src)
	return err
}
