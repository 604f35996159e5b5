//go:build slow

package phoenixtest

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hfilekit/hfilekit/interop/jvm"
)

func TestSlowSparkLoadsATableWithItsIndexes(t *testing.T) {
	p := newPeople(t)
	root := jvm.Root()
	p.make("build/venv/linked")
	p.make("build/libhfilekit.so")
	p.importing(p.load(firstPeople...))

	job, err := json.Marshal(map[string]any{
		"phoenix_table": p.name, "delete_if": "op=d", "verify": true,
		"hbase_site": p.HBaseSite, "state_dir": p.state, "staging": p.staging,
	})
	p.ok(err)
	spark := exec.Command(filepath.Join(root, "build/venv/bin/python"), filepath.Join(root, "interop/phoenixtest/spark.py"),
		p.load(changes...).Inputs[0], string(job))
	spark.Dir = t.TempDir()
	spark.Env = append(spark.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "HADOOP_CONF_DIR=", "AWS_EC2_METADATA_DISABLED=true",
		"PYTHONPATH="+filepath.Join(root, "bindings/python"), "PYSPARK_PYTHON="+spark.Path,
		"JAVA_TOOL_OPTIONS=-XX:+UseSerialGC -XX:TieredStopAtLevel=1")
	p.expectWords(p.output(spark), fmt.Sprintf("rows=%d index_cells=True", len(changes)))
	p.expectRight(changedPeople...)
}
