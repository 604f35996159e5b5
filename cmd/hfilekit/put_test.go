package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/testcluster"
)

func TestPutKilledAndRestartedStoresEveryRecordOnce(t *testing.T) {
	c, dir := testcluster.Get(t), t.TempDir()
	const files, perFile = 2, 20_000
	for file := range files {
		var text strings.Builder
		for i := range perFile {
			fmt.Fprintf(&text, `{"n":"%080d"}`+"\n", file*perFile+i)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".jsonl")), []byte(text.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// Generated keys and spare versions would show a record that was stored twice.
	table, proxy, checkpoint := c.TableName(), c.Proxy(), t.TempDir()
	command := func() *exec.Cmd {
		return exec.Command("hfilekit", "put", dir, "--hbase-site", c.HBaseSite, "--table", table,
			"--create", "--max-versions", "9", "--batch-size", "1000", "--checkpoint", checkpoint, "--json")
	}
	for _, calls := range []int{4, 30, 80} {
		cmd, started := command(), make(chan struct{})
		cmd.Args = append(cmd.Args, proxy.Args()...)
		proxy.On(testcluster.Rule{Method: "Multi", Skip: calls, After: func() {
			<-started
			_ = cmd.Process.Kill()
		}})
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		close(started)
		if err := cmd.Wait(); fmt.Sprint(err) != "signal: killed" {
			t.Fatalf("the run that was to be killed after %d calls ended with %v", calls, err)
		}
	}
	output, err := command().Output()
	var summary hfilekit.Summary
	if err != nil || json.Unmarshal(output, &summary) != nil || !summary.Resumed || summary.Rows == 0 || summary.Rows >= files*perFile {
		t.Fatalf("the last run gave %s, %v", output, err)
	}
	cells, values := c.RawScan(table), map[string]bool{}
	for _, cell := range cells {
		values[string(cell.Value)] = true
	}
	if len(cells) != files*perFile || len(values) != len(cells) {
		t.Errorf("the table has %d cells with %d values, want %d", len(cells), len(values), files*perFile)
	}
}
