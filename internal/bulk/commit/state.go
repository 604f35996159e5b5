package commit

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/storage/journal"
)

// record is one step of a load, as the journal has it. Each is written before
// what it announces, or after what it reports.
type record struct {
	Begin    *beginning         `json:"begin,omitempty"`
	Folder   string             `json:"folder,omitempty"` // ours, to be removed in the end
	Token    string             `json:"token,omitempty"`  // likewise, by HBase
	Inputs   []fingerprint      `json:"inputs,omitempty"`
	Plan     *Plan              `json:"plan,omitempty"`
	Table    *cluster.Identity  `json:"table,omitempty"`
	Created  bool               `json:"created,omitempty"`
	Snapshot string             `json:"snapshot,omitempty"` // a claim to that name; see snapshot.go
	Split    *split             `json:"cut,omitempty"`
	Sending  []attempt          `json:"sending,omitempty"`
	Resolved map[string]outcome `json:"settled,omitempty"`
	Done     bool               `json:"done,omitempty"`
	// Retired says that no run goes on with the load. Only its clean-up may be left.
	Retired bool `json:"retired,omitempty"`
}

// beginning starts a load, and voids all earlier records.
type beginning struct {
	ID       string            `json:"id"`
	Cluster  string            `json:"cluster"`
	Table    string            `json:"table"`
	Name     []string          `json:"name"`
	Settings map[string]string `json:"settings"`
	// Litter is what earlier loads of this journal could not remove.
	Litter litter `json:"litter,omitzero"`
}

type litter struct {
	Folders []string `json:"folders,omitempty"`
	Tokens  []string `json:"tokens,omitempty"`
}

type split struct {
	File string `json:"piece"`
	Into []File `json:"into"`
}

// attempt is one file of one request.
type attempt struct {
	File   string `json:"piece"`
	Staged string `json:"rest"` // where the file waits
	Sent   string `json:"sent"` // the URL in the request; Staged where the server will copy it
	Token  string `json:"token"`
	// How to read the file's location after a lost reply.
	BackMeansNotLoaded bool `json:"back_means_not_loaded,omitempty"`
	GoneMeansLoaded    bool `json:"gone_means_loaded,omitempty"`
}

// outcome is what became of an attempt.
type outcome string

const (
	loaded    outcome = "loaded"
	notLoaded outcome = "not_loaded"
	unknown   outcome = "unknown"
)

// trackedFile is a file of the plan, or a part that was split from one.
type trackedFile struct {
	File
	id          string // the index in the plan, then a dash and the index in each split
	loaded      bool
	split       bool
	maybeLoaded bool
	inFlight    *attempt // sent, and not resolved
}

func (f *trackedFile) mayBeLoaded() bool { return f.loaded || f.maybeLoaded || f.inFlight != nil }

// state is what the records add up to.
type state struct {
	begin    *beginning
	folders  []string
	tokens   []string
	inputs   map[string]fingerprint // by URL
	plan     *Plan
	identity *cluster.Identity
	created  bool
	claimed  string // the snapshot's name
	done     bool
	retired  bool
	files    []*trackedFile // the plan's come first
	byID     map[string]*trackedFile
	// namesakes counts the files of each serverName. Two of Spark's tasks may write to one region.
	namesakes map[string]int
}

// fileIDs returns the files that a record is about.
func (r *record) fileIDs() (ids []string) {
	if r.Split != nil {
		ids = append(ids, r.Split.File)
	}
	for _, sent := range r.Sending {
		ids = append(ids, sent.File)
	}
	for id := range r.Resolved {
		ids = append(ids, id)
	}
	return ids
}

func (s *state) apply(r record) error {
	if r.Begin != nil {
		*s = state{begin: r.Begin, byID: map[string]*trackedFile{}, namesakes: map[string]int{}}
	}
	if s.begin == nil || slices.ContainsFunc(r.fileIDs(), func(id string) bool { return s.byID[id] == nil }) {
		return fmt.Errorf("%w: its records do not fit together", journal.ErrDamaged)
	}

	if r.Folder != "" && !slices.Contains(s.folders, r.Folder) {
		s.folders = append(s.folders, r.Folder)
	}
	if r.Token != "" {
		s.tokens = append(s.tokens, r.Token)
	}
	if r.Plan != nil {
		s.plan, s.inputs = r.Plan, byURL(r.Inputs)
		s.add("", r.Plan.Files)
	}
	if r.Table != nil {
		s.identity = r.Table
	}
	if r.Snapshot != "" {
		s.claimed = r.Snapshot
	}
	if r.Split != nil {
		s.byID[r.Split.File].split = true
		s.add(r.Split.File+"-", r.Split.Into)
	}
	for _, sent := range r.Sending {
		s.byID[sent.File].inFlight = &sent
	}
	for id, result := range r.Resolved {
		f := s.byID[id]
		f.inFlight = nil
		f.loaded = result == loaded
		f.maybeLoaded = f.maybeLoaded || result == unknown
	}
	s.created = s.created || r.Created
	s.done = s.done || r.Done
	s.retired = s.retired || r.Retired
	return nil
}

func replay(records []record, err error) (s state, _ error) {
	for _, r := range records {
		if err == nil {
			err = s.apply(r)
		}
	}
	return s, err
}

func (s *state) add(prefix string, files []File) {
	for i, file := range files {
		f := &trackedFile{File: file, id: prefix + strconv.Itoa(i)}
		s.files = append(s.files, f)
		s.byID[f.id] = f
		s.namesakes[f.serverName()]++
	}
}

// serverName returns where a server puts its copy of a file that is sent as it is.
func (f *File) serverName() string { return path.Join(f.Table, f.Family, path.Base(f.URL)) }

func (s *state) where(test func(*trackedFile) bool) (found []*trackedFile) {
	for _, f := range s.files {
		if test(f) {
			found = append(found, f)
		}
	}
	return found
}

// pending returns the files that the table does not have yet.
func (s *state) pending() []*trackedFile {
	return s.where(func(f *trackedFile) bool { return !f.loaded && !f.split })
}

func (s *state) inFlight() []*trackedFile {
	return s.where(func(f *trackedFile) bool { return f.inFlight != nil })
}

// touched reports whether the table may hold a cell of a load that is not retired.
func (s *state) touched() bool {
	return !s.retired && slices.ContainsFunc(s.files, (*trackedFile).mayBeLoaded)
}

// counts returns how many files are loaded, of how many, and how many more may be.
func (s *state) counts() (done, total, inDoubt int) {
	done = len(s.where(func(f *trackedFile) bool { return f.loaded }))
	inDoubt = len(s.where(func(f *trackedFile) bool { return !f.loaded && (f.maybeLoaded || f.inFlight != nil) }))
	return done, done + len(s.pending()), inDoubt
}

// progress says how far the load has come.
func (s *state) progress() string {
	done, total, inDoubt := s.counts()
	text := fmt.Sprintf("%d of %d files are loaded", done, total)
	if inDoubt > 0 {
		text += fmt.Sprintf(", and %d more may be", inDoubt)
	}
	return text
}

func totalSize(files []*trackedFile) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// note makes a step durable, and then part of the state. A dry run has no journal.
func (l *Load) note(r record) error {
	if l.journal != nil {
		if err := l.journal.Append(r); err != nil {
			return err
		}
	}
	l.stateMu.Lock()
	defer l.stateMu.Unlock()
	return l.apply(r)
}
