package historytest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/internal/base/escape"
	jobs "github.com/hfilekit/hfilekit/internal/job"
	"github.com/hfilekit/hfilekit/internal/mapping/celllines"
	"github.com/hfilekit/hfilekit/internal/read"
	"github.com/hfilekit/hfilekit/interop/jvm"
	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// hbase is the shared cluster, with a JVM that runs java/Snapshots.java.
type hbase struct {
	*testcluster.Cluster
	t        *testing.T
	requests *json.Encoder
	replies  *json.Decoder
	log      string
}

type request = map[string]any

// withoutJVM is for a test that needs only the witness.
func withoutJVM(t *testing.T) *hbase { return &hbase{Cluster: testcluster.Get(t), t: t} }

func startHBase(t *testing.T) *hbase {
	h := withoutJVM(t)
	h.log = filepath.Join(t.TempDir(), "log")
	classPath, err := jvm.ClassPath()
	h.ok(err)
	classPath, err = jvm.Compile(filepath.Join("interop", "historytest", "java"), classPath)
	h.ok(err)
	scratch := h.TempDir()
	h.Chown(scratch, "hbase")
	options := []string{"-Xverify:none", "-Xmx512m", "Snapshots", scratch}
	cmd := jvm.Command(h.ConfDir+string(os.PathListSeparator)+classPath, slices.Concat(jvm.QuickStart, options)...)
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=hbase")
	log, logErr := os.Create(h.log)
	cmd.Stderr = log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	h.ok(errors.Join(logErr, inErr, outErr, cmd.Start(), log.Close()))
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	h.requests, h.replies = json.NewEncoder(in), json.NewDecoder(out)
	return h
}

func (h *hbase) ok(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *hbase) ask(operation string, r request) (cells []keyvalue.Cell) {
	h.t.Helper()
	r["operation"] = operation
	var lines []json.RawMessage
	if err := errors.Join(h.requests.Encode(r), h.replies.Decode(&lines)); err != nil {
		log, _ := os.ReadFile(h.log)
		h.t.Fatalf("%s: %v\n%s", operation, err, log)
	}
	for _, line := range lines {
		c, err := celllines.Parse(line, 0)
		h.ok(err)
		cells = append(cells, c)
	}
	return cells
}

// write sends Puts and deletes. A cell's one tag is its TTL.
func (h *hbase) write(table string, cells []keyvalue.Cell) {
	var lines []json.RawMessage
	for i := range cells {
		lines = append(lines, celllines.Append(nil, &cells[i]))
	}
	h.ask("write", request{"table": table, "cells": lines})
}

// snapshot returns the name of a new snapshot, which lasts for the test.
func (h *hbase) snapshot(table string) string {
	name := testcluster.UniqueName()
	h.ask("snapshot", request{"table": table, "snapshot": name})
	h.t.Cleanup(func() { h.ask("delete", request{"snapshot": name}) })
	return name
}

func (h *hbase) snapshotFolder(name string) string { return h.FS + "/hbase/.hbase-snapshot/" + name }
func (h *hbase) tableFolder(table string) string   { return h.FS + "/hbase/data/default/" + table }

// scanRequest describes a query of one range.
func scanRequest(key, name string, query read.Query) request {
	columns := map[string][]string{}
	for family, qualifiers := range query.Columns {
		columns[family] = []string{}
		for _, qualifier := range qualifiers {
			columns[family] = append(columns[family], escape.String(qualifier))
		}
	}
	return request{
		key: name, "versions": query.Versions, "since": query.Since, "until": query.Until, "columns": columns,
		"start": escape.String(query.Ranges[0].Start), "stop": escape.String(query.Ranges[0].Stop),
	}
}

func (h *hbase) scanSnapshot(name string, query read.Query) []keyvalue.Cell {
	return h.ask("scanSnapshot", scanRequest("snapshot", name, query))
}

func (h *hbase) scanTable(table string, query read.Query) []keyvalue.Cell {
	return h.ask("scanTable", scanRequest("table", table, query))
}

func (h *hbase) job(inputs ...string) hfilekit.Job {
	return hfilekit.Job{Inputs: inputs, HBaseSite: h.HBaseSite}
}

func (h *hbase) importJob(table, input string) hfilekit.Job {
	job := h.job(input)
	job.Table, job.StateDir = table, h.t.TempDir()
	return job
}

// cat returns the stored cells of a snapshot's folder or a table's.
func (h *hbase) cat(folder string) (cells []keyvalue.Cell) {
	h.t.Helper()
	h.ok(jobs.EachCell(h.t.Context(), h.job(folder), func(c *keyvalue.Cell) error {
		cells = append(cells, c.Clone())
		return nil
	}))
	return cells
}

func (h *hbase) parseLines(text io.Reader) (cells []keyvalue.Cell) {
	for lines := bufio.NewScanner(text); lines.Scan(); {
		c, err := celllines.Parse(bytes.Clone(lines.Bytes()), 0)
		h.ok(err)
		cells = append(cells, c)
	}
	return cells
}
