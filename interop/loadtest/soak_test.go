//go:build slow

package loadtest

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/interop/testcluster"
	"github.com/hfilekit/hfilekit/keyvalue"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of the soak's data and faults")
	soakRounds = flag.Int("soak.rounds", 48, "how many jobs the soak runs")
)

const soakRows = 4000

// soak runs one job a round, whose number is its timestamp.
type soak struct {
	*fixture
	*rand.Rand
	name  string
	model map[string]cells // by row, the Puts that no delete hides, oldest first
}

func TestSlowSoak(t *testing.T) {
	f := on(t, testcluster.Get(t))
	s := soak{f, rand.New(rand.NewPCG(*soakSeed, 0)), f.CreateTable(testcluster.Table{
		Families: map[string]testcluster.Attributes{"cf": {"VERSIONS": "100000", "DATA_BLOCK_ENCODING": "FAST_DIFF", "COMPRESSION": "GZ"}},
		Splits:   []string{"1000", "2000", "3000"},
	}), map[string]cells{}}
	for round := 1; round <= *soakRounds; round++ {
		args, ended := s.nextJob(round), make(chan error, 1)
		kills := make([]time.Duration, s.IntN(4))
		for i := range kills {
			kills[i] = time.Duration(20+s.IntN(900)) * time.Millisecond
		}
		delay := time.Duration(s.IntN(600)) * time.Millisecond
		go func() {
			time.Sleep(delay)
			ended <- s.runToTheEnd(args, kills)
		}()
		t.Logf("round %d: %s under a %s, killed after %v", round, args[0], s.disturb(round), kills)
		s.ok(<-ended)
		s.RestartServer()
		if round%8 == 0 || round == *soakRounds {
			s.compare()
		}
	}
	s.expectClean(s.name)
}

func (s *soak) row() string { return fmt.Sprintf("%04d", s.IntN(soakRows)) }

// nextJob writes an input, applies it to the model, and returns the command for it. Its limits stretch the job over the faults.
func (s *soak) nextJob(round int) []string {
	text := []string{"id,q,gone"}
	for _, n := range s.Perm(soakRows)[:500+s.IntN(1500)] {
		row, value, gone := fmt.Sprintf("%04d", n), fmt.Sprintf("%x", s.Uint64()), s.IntN(30) == 0
		text = append(text, fmt.Sprint(row, ",", value, ",", gone))
		if s.model[row] = append(s.model[row], put(row, "cf", int64(round), value)); gone {
			delete(s.model, row)
		}
	}
	dir := s.localDir()
	mapping := []string{
		s.write(filepath.Join(dir, "input.csv"), []byte(strings.Join(text, "\n"))),
		"--row-key=id", "--select=q", "--delete-if=gone=true", fmt.Sprint("--timestamp=", round),
	}
	table := "--table=" + s.name
	switch s.IntN(4) {
	case 0:
		return slices.Concat([]string{"put", table, "--batch-size=20", "--checkpoint=" + filepath.Join(dir, "checkpoint")}, mapping)
	case 1:
		return slices.Concat([]string{"import", table, "--parallel-regions=1", "--rate-limit=100KiB"}, mapping)
	case 2:
		return slices.Concat([]string{"import", table, "--verify"}, mapping)
	default:
		out := s.remoteDir()
		cmd := s.command("import", append(mapping, "--out="+out, "--splits="+s.row()+"x")...)
		cmd.Args = slices.DeleteFunc(cmd.Args, func(arg string) bool { return arg == "--staging" || arg == s.staging })
		if output, err := cmd.CombinedOutput(); err != nil {
			s.Fatalf("%v: %s", err, output)
		}
		return []string{"load", table, out, "--move", fmt.Sprint("--load-id=", round), "--parallel-regions=1"}
	}
}

// runToTheEnd kills the command after each of the times, and then runs it as an operator would: until it succeeds.
func (s *soak) runToTheEnd(args []string, kills []time.Duration) error {
	const maxFailures = 4
	for try := 0; ; try++ {
		cmd, output := s.command(args[0], args[1:]...), new(bytes.Buffer)
		cmd.Stdout, cmd.Stderr = output, output
		if err := cmd.Start(); err != nil {
			return err
		}
		patience := 5 * time.Minute
		if try < len(kills) {
			patience = kills[try]
		}
		killer := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		if killer.Stop(); err == nil {
			return nil
		}
		if try >= len(kills)+maxFailures || try >= len(kills) && !cmd.ProcessState.Exited() {
			return fmt.Errorf("%q: %w: %s", args, err, output)
		}
		if cmd.ProcessState.Exited() {
			s.Logf("%v: %s", err, output)
		}
	}
}

// disturb does one thing to the cluster, and names it.
func (s *soak) disturb(round int) string {
	row, choice, regions := s.row(), s.IntN(6), s.Regions(s.name)
	switch {
	case round%12 == 0:
		s.Move(s.name, row, 1)
		s.KillServer()
		return "killed server"
	case choice == 0:
		s.Flush(s.name)
		return "flush"
	case choice == 1:
		s.Compact(s.name)
		return "compaction"
	case choice == 2:
		s.Move(s.name, row, round%2)
		return "move"
	case choice == 3 && len(regions) > 1 || len(regions) > 8:
		s.Merge(s.name, regions[1+round%(len(regions)-1)].Start)
		return "merge"
	default:
		s.Split(s.name, row)
		return "split"
	}
}

// compare checks every version that HBase's own client finds, and what an ordinary scan shows.
func (s *soak) compare() {
	var all, newest, found cells
	for _, row := range slices.Sorted(maps.Keys(s.model)) {
		all, newest = append(all, s.model[row]...), append(newest, s.model[row][len(s.model[row])-1])
	}
	deletedAt := map[string]int64{}
	for _, c := range s.RawScan(s.name) { // A row's markers come before its Puts.
		if row := string(c.Row); c.Type != keyvalue.Put {
			deletedAt[row] = max(deletedAt[row], c.Timestamp)
		} else if c.Timestamp > deletedAt[row] {
			found = append(found, c)
		}
	}
	s.expectSame("versions", slices.Compact(lines(found)), lines(all)) // Puts are delivered at least once.
	s.expectSame("newest cells", lines(s.Scan(s.name)), lines(newest))
}

func (s *soak) expectSame(what string, got, want []string) {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			s.Fatalf("among the %s the table has %s where the model has %s", what, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		s.Fatalf("the table has %d %s, and the model %d", len(got), what, len(want))
	}
	s.Logf("%d %s agree", len(got), what)
}
