// Package hfilekit gets data into Apache HBase, and out again, with no JVM. A Job
// describes the work; the functions of this package run it and return a Summary.
//
// To write or read single HFiles, use package hfile.
package hfilekit

// Version is the version of the library, the command and the bindings.
const Version = "0.1.0"
