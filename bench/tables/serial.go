package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/hfilekit/hfilekit/bench/measure"
	"github.com/hfilekit/hfilekit/internal/cli"
)

// A step is some of an import's work, known by a function on its stack.
type step struct {
	name     string
	stack    *regexp.Regexp
	isSerial bool
}

// steps are tried in order. Only one goroutine at a time can be in a serial one.
var steps = []step{
	{"inflating", regexp.MustCompile(`compress/(gzip|flate)\.`), false},
	{"decoding Parquet's columns", regexp.MustCompile(`readLeaves`), false},
	{"reading", regexp.MustCompile(`pipeline\.\(\*scheduler\)\.read\b`), true},
	{"delivering to the sorter", regexp.MustCompile(`pipeline\.\(\*task\)\.deliver\b`), true},
	{"sorting buckets", regexp.MustCompile(`radix\.shareBuckets`), false},
	{"the sort's first pass", regexp.MustCompile(`sorter\.radixSort`), true},
	{"the job's own goroutine", regexp.MustCompile(`cli\.\(\*invocation\)\.run\n`), true},
	{"compressing and writing blocks", regexp.MustCompile(`filewriter\.\(\*pipeline\)`), false},
	{"building blocks, on one core a region", regexp.MustCompile(`writeTask`), false},
}

func (t table) reportSerialShares(inputs, out string) error {
	text := filepath.Join(inputs, t.name+".csv")
	if err := writeGzip(text); err != nil {
		return err
	}
	for _, input := range []string{text, text + ".gz", filepath.Join(inputs, t.name+".parquet")} {
		stacks, err := profile(t.importArgs(input, out), out)
		if err != nil {
			return err
		}
		if err := reportSerialShare(filepath.Base(input), sharesOf(stacks)); err != nil {
			return err
		}
	}
	return nil
}

func reportSerialShare(input string, shares map[string]float64) error {
	var serialShare float64
	var parts []string
	for _, s := range steps {
		if s.isSerial {
			serialShare += shares[s.name]
		}
		if shares[s.name] > 0 {
			parts = append(parts, fmt.Sprintf("%s %.1f%%", s.name, 100*shares[s.name]))
		}
	}
	if serialShare == 0 {
		return fmt.Errorf("no sample of %s is in a serial step; raise -scale, or check the functions' names", input)
	}
	// Amdahl's law, which errs low here: reading and delivering overlap each other, and the mapping.
	all := serialShare + shares["inflating"]
	speedUp := func(cores float64) float64 { return 1 / (all + (1-all)/cores) }
	fmt.Printf("%s: %s\n", input, strings.Join(parts, "; "))
	fmt.Printf("%s: with a region for each core, that allows %.1f times one core's speed on 16, and %.1f on 64\n",
		input, speedUp(16), speedUp(64))
	measure.AtMost(input+": percent of CPU time that only one core can do, apart from inflating", 100*serialShare, 5)
	return nil
}

// profile runs the command in this process, and returns the stacks as pprof -traces prints them.
func profile(args []string, out string) (string, error) {
	file, err := os.Create(out + ".pprof")
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return "", err
	}
	for i := 0; i < *profiled && err == nil; i++ {
		if status := cli.Main(args); status != 0 {
			err = fmt.Errorf("the import ended with status %d", status)
		}
		err = errors.Join(err, os.RemoveAll(out))
	}
	pprof.StopCPUProfile()
	if err != nil {
		return "", err
	}
	stacks, err := exec.Command("go", "tool", "pprof", "-traces", "-unit=ms", file.Name()).Output()
	return string(stacks), err
}

// sharesOf returns each step's share of all the CPU time.
func sharesOf(stacks string) map[string]float64 {
	times := map[string]time.Duration{}
	var total time.Duration
	for _, sample := range regexp.MustCompile(`-+\+-+\n`).Split(stacks, -1) {
		first, _, _ := strings.Cut(strings.TrimSpace(sample), " ")
		took, err := time.ParseDuration(first)
		if err != nil { // the heading
			continue
		}
		total += took
		for _, s := range steps {
			if s.stack.MatchString(sample) {
				times[s.name] += took
				break
			}
		}
	}
	shares := map[string]float64{}
	for name, took := range times {
		shares[name] = took.Seconds() / total.Seconds()
	}
	return shares
}

func writeGzip(path string) error {
	text, err := os.Open(path)
	if err != nil {
		return err
	}
	defer text.Close()
	file, err := os.Create(path + ".gz")
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(file)
	_, err = io.Copy(compressor, text)
	return errors.Join(err, compressor.Close(), file.Close())
}
