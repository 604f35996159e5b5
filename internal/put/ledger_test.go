package put

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/pipeline"
	"github.com/hfilekit/hfilekit/internal/put/sender"
	"github.com/hfilekit/hfilekit/internal/source"
)

func newLedger(t *testing.T, options Options) *ledger {
	records, err := pipeline.Open(pipeline.Options{Source: source.Options{Inputs: []string{"-"}}, Rejects: options.Rejects})
	if err != nil {
		t.Fatal(err)
	}
	l, err := (&session{Plan: &Plan{Options: options}, records: records}).openLedger(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.close() })
	return l
}

// tell has a letter for each record: Applied, False condition, Unknown, Refused, Given up, or illegal Name.
func tell(t *testing.T, l *ledger, records string) {
	outcomes := map[rune]sender.Outcome{
		'A': sender.Applied, 'F': sender.NotApplied, 'U': sender.Unknown, 'R': sender.Refused, 'G': sender.Unsent,
	}
	for i, letter := range records {
		r := &sender.Result[note]{
			Note: note{int64(i + 1), &details{input: "<\xFF>", unit: "line"}}, Outcome: outcomes[letter], Cells: 2,
			Table: schema.TableName{Qualifier: "t"}, Record: packedrow.Record("\x02\x00\"\x00"),
			MayBeStored: letter == 'A' || letter == 'U',
		}
		if letter == 'R' {
			r.Err = errors.New("too\nbig")
		}
		var err error
		if letter == 'N' {
			err = l.rejectName(r.Note, errors.New("no name"))
		} else {
			err = l.report(slices.Values([]*sender.Result[note]{r}))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestHowAJobEnds(t *testing.T) {
	for _, test := range []struct {
		records       string
		noRejects     bool
		minRows       int64
		counts        Counts
		written       bool
		warning, fail string
	}{
		{records: "AFU", minRows: 3, counts: Counts{Applied: 1, NotApplied: 1, Unknown: 1, Cells: 2}, written: true},
		{records: "FR", counts: Counts{NotApplied: 1, Rejected: 1}, warning: "refused 1 of"},
		{records: "RR", counts: Counts{Rejected: 2}, fail: "refused every record (2 of them)"},
		{records: "NN", counts: Counts{Rejected: 2}, warning: "2 records name", fail: "every record is bad (2 of them)"},
		{records: "FNF", minRows: 2, counts: Counts{NotApplied: 2, Rejected: 1}, warning: "line 2: no name"},
		{records: "FN", minRows: 2, counts: Counts{NotApplied: 1, Rejected: 1}, warning: "illegal", fail: "has 1 good"},
		{records: "FR", minRows: 2, counts: Counts{NotApplied: 1, Rejected: 1}, warning: "refused", fail: "has 1 good"},
		{records: "RRFRG", noRejects: true, counts: Counts{NotApplied: 1}, fail: "likewise line 2, 4\nof the records taken, 0"},
	} {
		var options Options
		if !test.noRejects {
			options.Rejects = filepath.Join(t.TempDir(), "rejects")
		}
		l := newLedger(t, options)
		tell(t, l, test.records)
		var warning string
		err := l.explain(l.takeRefusals())
		if err == nil {
			err = cmp.Or(l.conclude(func(w string) { warning += w }), l.checkGood(int64(len(test.records)), 0, test.minRows))
		}
		if l.counts() != test.counts || l.mayHaveWritten() != test.written ||
			(warning == "") != (test.warning == "") || !strings.Contains(warning, test.warning) ||
			(err == nil) != (test.fail == "") || !strings.Contains(fmt.Sprint(err), test.fail) {
			t.Errorf("%s: %+v, with the warning %q and the error %v", test.records, l.counts(), warning, err)
		}
	}
}

func TestResultsAreLinesOfJSON(t *testing.T) {
	name := filepath.Join(t.TempDir(), "results")
	tell(t, newLedger(t, Options{Results: name}), "AR")
	got, err := os.ReadFile(name)
	want := `{"input":"<\ufffd>","line":1,"table":"t","key":"\"\\x00","outcome":"applied"}
{"input":"<\ufffd>","line":2,"table":"t","key":"\"\\x00","outcome":"not applied","reason":"too\nbig"}
`
	if err != nil || string(got) != want {
		t.Errorf("got %s%v", got, err)
	}
}
