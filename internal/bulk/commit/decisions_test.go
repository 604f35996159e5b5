package commit

import (
	"errors"
	"testing"
	"time"

	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/storage/journal"
	"github.com/hfilekit/hfilekit/internal/storage/storagetest"
)

func TestWhatAReplyProves(t *testing.T) {
	for name, test := range map[string]struct {
		accepted bool
		err      error
		files    int
		want     outcome
	}{
		"loaded":                        {true, nil, 2, loaded},
		"not loaded, of one file":       {false, nil, 1, notLoaded},
		"not loaded, of several":        {false, nil, 2, unknown},
		"the region has moved":          {false, cluster.ErrMoved, 2, notLoaded},
		"the server is busy":            {false, cluster.ErrBusy, 2, notLoaded},
		"never sent":                    {false, cluster.ErrNotSent, 2, notLoaded},
		"denied":                        {false, cluster.ErrDenied, 2, notLoaded},
		"a refused certificate":         {false, cluster.ErrTLS, 2, notLoaded},
		"hidden from the quota check":   {false, cluster.ErrFilesHidden, 2, notLoaded},
		"a lost reply":                  {false, cluster.ErrUnknown, 1, unknown},
		"an exception of unknown class": {false, errors.New("IOException"), 1, unknown},
	} {
		if got := outcomeOfReply(test.accepted, test.err, test.files); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestWhatAFilesLocationProves(t *testing.T) {
	const staged, sent, atServer, fencedSent = "/s/ready/x", "/s/sent/x1", "/token/f/x1", "/s/sent.fenced/x1"
	folders := []string{"/s/sent/other", "/token/f/other"}
	for name, test := range map[string]struct {
		files      []string
		back, gone bool // the attempt's two guarantees
		want       outcome
		wantStaged bool
	}{
		"not yet renamed":                    {[]string{staged}, true, true, notLoaded, true},
		"under the request's name":           {[]string{sent}, true, true, notLoaded, true},
		"fenced by a later run":              {[]string{fencedSent}, true, true, notLoaded, true},
		"in the server's folder":             {[]string{atServer}, false, true, notLoaded, true},
		"still there, and the server copies": {[]string{sent}, false, false, unknown, true},
		"gone":                               {folders, true, true, loaded, false},
		"gone from a fenced folder":          {[]string{"/s/sent.fenced/other", folders[1]}, true, true, loaded, false},
		"gone under the FILE tracker":        {folders, true, false, unknown, false},
		"gone with our folder":               {folders[1:], true, true, unknown, false},
		"gone with the server's folder":      {folders[:1], true, true, unknown, false},
	} {
		memory := storagetest.NewMemory()
		for _, file := range test.files {
			if err := memory.Path(file, nil).WriteFile(t.Context(), nil); err != nil {
				t.Fatal(err)
			}
		}
		locked, err := journal.Open[record](t.Context(), memory.Path("/journal", nil))
		if err != nil {
			t.Fatal(err)
		}
		l := &Load{env: Env{Storage: memory.Resolver(nil)}, journal: locked}
		got, err := l.takeBack(t.Context(), &trackedFile{File: File{Family: "f", Ours: true}, inFlight: &attempt{
			Staged: storagetest.Root + staged, Sent: storagetest.Root + sent, Token: storagetest.Root + "/token",
			BackMeansNotLoaded: test.back, GoneMeansLoaded: test.gone,
		}}, time.Time{})
		if isStaged := memory.Files(staged) != nil; err != nil || got != test.want || isStaged != test.wantStaged {
			t.Errorf("%s: got %s, %v, and the files are %q", name, got, err, memory.Files("/"))
		}
		locked.Close()
	}
}

func TestWhatRecordsAddUpTo(t *testing.T) {
	begin, plan := record{Begin: &beginning{}}, record{Plan: &Plan{Files: make([]File, 2)}}
	sending := record{Sending: []attempt{{File: "0"}}}
	resolved := func(o outcome) record { return record{Resolved: map[string]outcome{"0": o}} }
	for name, test := range map[string]struct {
		records  []record
		touched  bool
		progress string
	}{
		"planned":             {nil, false, "0 of 2 files are loaded"},
		"in flight":           {[]record{sending}, true, "0 of 2 files are loaded, and 1 more may be"},
		"loaded":              {[]record{sending, resolved(loaded)}, true, "1 of 2 files are loaded"},
		"taken back":          {[]record{sending, resolved(notLoaded)}, false, "0 of 2 files are loaded"},
		"a doubt stays":       {[]record{sending, resolved(unknown), sending, resolved(notLoaded)}, true, "0 of 2 files are loaded, and 1 more may be"},
		"split":               {[]record{{Split: &split{"1", make([]File, 3)}}}, false, "0 of 4 files are loaded"},
		"given up":            {[]record{sending, resolved(loaded), {Retired: true}}, false, "1 of 2 files are loaded"},
		"begun anew after it": {[]record{sending, resolved(loaded), {Retired: true}, begin, plan}, false, "0 of 2 files are loaded"},
	} {
		s, err := replay(append([]record{begin, plan}, test.records...), nil)
		if err != nil || s.touched() != test.touched || s.progress() != test.progress {
			t.Errorf("%s: touched is %v, and %s; %v", name, s.touched(), s.progress(), err)
		}
	}
	for _, records := range [][]record{{plan}, {begin, sending}, {begin, plan, {Split: &split{File: "2"}}}} {
		if _, err := replay(records, nil); !errors.Is(err, journal.ErrDamaged) {
			t.Errorf("%+v gave %v", records, err)
		}
	}
}

func TestWhichSettingsBlockAResume(t *testing.T) {
	type settings = map[string]string
	for _, test := range []struct {
		kind     string
		was, now settings
		want     string
	}{
		{KindImport, settings{"row_key": "a"}, settings{"row_key": "a"}, ""},
		{KindImport, settings{"row_key": "a"}, settings{"row_key": "b"}, "--row-key was a and is now b"},
		{KindImport, nil, settings{"salt": "4"}, "--salt was not given and is now 4"},
		{KindLoad, settings{}, settings{"no_replicate": "true"}, "--no-replicate was not given and is now true"},
		{KindLoad, nil, settings{"no_replicate": "true"}, ""}, // as bulkload.Load of release 4f3fe17 left it
	} {
		begin := beginning{Name: []string{test.kind}, Settings: test.was}
		if got := begin.changedSetting(test.now); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
