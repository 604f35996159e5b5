//go:build slow

package phoenixtest

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hfilekit/hfilekit/interop/jvm"
)

func (f *fixture) output(cmd *exec.Cmd) string {
	f.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (f *fixture) buildCommand() (path string) {
	f.Helper()
	path = filepath.Join(f.T.TempDir(), "hfilekit")
	f.output(exec.Command("go", "build", "-C", jvm.Root(), "-ldflags=-s -w", "-o", path, "./cmd/hfilekit"))
	return path
}

// making keeps parallel tests from building one file at once.
var making sync.Mutex

// make builds a target of the Makefile, and returns its path.
func (f *fixture) make(target string) string {
	f.Helper()
	making.Lock()
	defer making.Unlock()
	f.output(exec.Command("make", "-C", jvm.Root(), target))
	return filepath.Join(jvm.Root(), target)
}

func TestSlowJobFilesCAndJavaLoadAndScanATable(t *testing.T) {
	f := setUp(t)
	table := f.createIndexed("(ID INTEGER PRIMARY KEY, A VARCHAR)", indexOn("A"))
	jobOf := func(records string) string {
		job, err := json.Marshal(map[string]any{
			"inputs": f.file("a.csv", "id,a\n"+records), "phoenix_table": table.name,
			"hbase_site": f.HBaseSite, "state_dir": f.state, "staging": f.staging,
		})
		f.ok(err)
		return string(job)
	}
	const counted = `"index_cells":2`

	command := exec.Command(f.buildCommand(), "import", "--json", "--job", f.file("job.json", jobOf("1,file\n")))
	f.expectWords(f.output(command), counted)

	jar := f.make("build/hfilekit.jar")
	library, program := filepath.Join(filepath.Dir(jar), "libhfilekit.so"), filepath.Join(t.TempDir(), "import")
	f.output(exec.Command("gcc", "-I", filepath.Join(jvm.Root(), "capi"), "testdata/import.c", library,
		"-Wl,-rpath,"+filepath.Dir(library), "-o", program))
	f.expectWords(f.output(exec.Command(program, jobOf("2,c\n"))), counted)

	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-cp", jar, "testdata/Load.java", table.name, f.HBaseSite, f.state, f.staging)
	f.expectWords(f.output(java), "index cells: 2", "1 file", "2 c", "3 java")
	f.expectRows("S."+table.indexes[0], "c|2", "file|1", "java|3")
}
