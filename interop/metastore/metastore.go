// Package metastore runs a real Hive metastore on loopback, beside a test
// cluster, and shows its tables as Hive's own client and HBase reader see them.
package metastore

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

// Database exists in each metastore.
const Database = "sales"

// Metastore is a running metastore. One goroutine at a time may use it.
type Metastore struct {
	URI string

	log      string
	requests io.Writer
	replies  *json.Decoder
}

// Start runs a metastore until the test ends. Properties are KEY=VALUE.
func Start(t testing.TB, c *testcluster.Cluster, properties ...string) *Metastore {
	t.Helper()
	dir, port := t.TempDir(), strconv.Itoa(testcluster.FreePort())
	m := &Metastore{URI: "thrift://127.0.0.1:" + port, log: filepath.Join(dir, "log")}
	jars, err := jvm.ClassPath("-Pnewest,with-hive")
	m.check(t, err)
	classPath, err := jvm.Compile("interop/metastore/java", jars)
	m.check(t, err)
	cmd := jvm.Command(c.ConfDir+string(os.PathListSeparator)+classPath, slices.Concat(jvm.QuickStart, []string{
		"-Xmx1g", "-Djava.security.krb5.conf=" + c.KDC().Config(), "-Dderby.system.durability=test", "Metastore", port,
		"metastore.thrift.bind.host=localhost",
		"metastore.warehouse.dir=file://" + dir,
		"javax.jdo.option.ConnectionURL=jdbc:derby:memory:metastore;create=true",
		"datanucleus.schema.autoCreateAll=true",
		"metastore.schema.verification=false",
		// The rest spares it the query engine, and the tables that only the schema tool makes.
		"metastore.expression.proxy=org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
		"metastore.try.direct.sql=false",
	}, properties)...)
	log, err := os.Create(m.log)
	m.check(t, err)
	defer log.Close()
	cmd.Dir, cmd.Stderr = dir, log
	m.requests, err = cmd.StdinPipe()
	m.check(t, err)
	replies, err := cmd.StdoutPipe()
	m.check(t, err)
	m.replies = json.NewDecoder(replies)
	m.check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	m.ask(t, new(bool), "createDatabase", Database)
	return m
}

func (m *Metastore) check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		log, _ := os.ReadFile(m.log)
		t.Fatalf("metastore: %v\n%s", err, log[max(0, len(log)-6000):])
	}
}

func (m *Metastore) ask(t testing.TB, reply any, words ...string) {
	t.Helper()
	_, err := fmt.Fprintln(m.requests, strings.Join(words, " "))
	m.check(t, err)
	m.check(t, m.replies.Decode(reply))
}

// Table is a table of Database.
type Table struct {
	Type, Owner string
	Columns     string // NAME TYPE, NAME TYPE
	Parameters  map[string]string
}

// Describe returns a table, or nil.
func (m *Metastore) Describe(t testing.TB, name string) (table *Table) {
	t.Helper()
	m.ask(t, &table, "describe", Database, name)
	return table
}

// Select returns the rows of the HBase table behind a table, as the JSON of what Hive reads.
func (m *Metastore) Select(t testing.TB, name string) (rows []string) {
	t.Helper()
	m.ask(t, &rows, "select", Database, name)
	return rows
}

// RenameFirstColumn changes a table as its owner might, and gives it the comment "renamed".
func (m *Metastore) RenameFirstColumn(t testing.TB, name, column string) {
	t.Helper()
	m.ask(t, new(bool), "renameFirstColumn", Database, name, column)
}
