// Package measure is what the benchmarks share: a folder in memory, timing, and verdicts.
package measure

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"slices"
	"time"
)

// Main runs a benchmark in a scratch folder on tmpfs, or under BENCH_DIR if that is set.
func Main(run func(dir string) error) {
	parent := os.Getenv("BENCH_DIR")
	if parent == "" {
		parent = "/dev/shm"
	}
	dir, err := os.MkdirTemp(parent, "hfilekit-bench-")
	if err == nil {
		err = run(dir)
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Usage is what a process took.
type Usage struct{ Wall, CPU time.Duration }

// Process runs a command to its end. Its error has the command's output.
func Process(cmd *exec.Cmd) (Usage, error) {
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, output[max(0, len(output)-4000):])
	}
	return Usage{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}

// Medians runs the contestants in turn, rounds times, so that a slow period of
// the machine falls on all alike. It returns each one's median time.
func Medians(rounds int, contestants ...func() (time.Duration, error)) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contestants))
	for range rounds {
		for i, run := range contestants {
			took, err := run()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(times))
	for i := range times {
		medians[i] = Median(times[i])
	}
	return medians, nil
}

// Series returns a contestant whose time is the median of so many runs in a row. A virtual machine may give idle
// memory back to its host, and the first run after a pause then pays for getting it again.
func Series(runs int, contestant func() (time.Duration, error)) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		times, err := Medians(runs, contestant)
		if err != nil {
			return 0, err
		}
		return times[0], nil
	}
}

// Pair is the median times of two contestants, and the median of their ratios, first over second.
type Pair struct {
	First, Second time.Duration
	Ratio         float64
}

// Paired is for contestants that differ by less than the machine's slow periods. It
// takes a ratio in each round, and they take turns at going first.
func Paired(rounds int, first, second func() (time.Duration, error)) (Pair, error) {
	var times [2][]time.Duration
	var ratios []float64
	for round := range rounds {
		for _, i := range []int{round % 2, 1 - round%2} {
			took, err := []func() (time.Duration, error){first, second}[i]()
			if err != nil {
				return Pair{}, err
			}
			times[i] = append(times[i], took)
		}
		ratios = append(ratios, times[0][round].Seconds()/times[1][round].Seconds())
	}
	return Pair{Median(times[0]), Median(times[1]), Median(ratios)}, nil
}

// Median returns the middle value.
func Median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// GeometricMean returns the mean that suits ratios.
func GeometricMean(ratios []float64) float64 {
	sum := 0.0
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}

// AtLeast prints a figure beside its lower bound.
func AtLeast(what string, figure, target float64) {
	verdict(what, figure, "at least", target, figure >= target)
}

// AtMost prints a figure beside its upper bound.
func AtMost(what string, figure, target float64) {
	verdict(what, figure, "at most", target, figure <= target)
}

func verdict(what string, figure float64, bound string, target float64, met bool) {
	outcome := "met"
	if !met {
		outcome = "MISSED"
	}
	fmt.Printf("%s: %.2f (target: %s %g; %s)\n", what, figure, bound, target, outcome)
}
