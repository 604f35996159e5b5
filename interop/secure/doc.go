// Package secure holds the tests that need HBase and HDFS under Kerberos, so that they share one cluster.
package secure
