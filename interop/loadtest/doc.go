// Package loadtest holds the tests of committing files to a real HBase on HDFS.
// The tests with the build tag slow start clusters of their own.
package loadtest
