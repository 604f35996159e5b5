package commit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/storage"
	"github.com/hfilekit/hfilekit/internal/storage/journal"
)

// resume reads the journal and the table. It then goes on with the journal's load,
// begins a new one, or leaves the choice to resumeStream.
func (l *Load) resume(ctx context.Context) error {
	if err := l.readJournal(ctx); err != nil {
		return err
	}
	if err := l.readTable(ctx); err != nil {
		return err
	}
	if err := l.readIndexes(ctx); err != nil {
		return err
	}
	if l.plan == nil || l.retired {
		return l.beginAfresh(ctx)
	}
	if l.opts.Restart {
		if l.touched() && !l.done {
			l.warn("giving up the unfinished load: %s, and they stay in the table", l.progress())
		}
		return l.beginAfresh(ctx)
	}
	outdated, err := l.findOutdated(ctx)
	if err != nil {
		return err
	}
	if outdated != "" {
		if l.touched() && !l.done {
			l.warn("the unfinished load starts again from its input, because %s", outdated)
		}
		return l.beginAfresh(ctx)
	}
	change, err := l.findChange(ctx)
	isStream := l.opts.Inputs == nil
	switch {
	case err != nil:
		return err
	case change != "" && l.touched() && !l.done:
		return l.errBlocked(change)
	case change != "":
		return l.beginAfresh(ctx)
	case !isStream:
		l.began, l.report.Resumed = true, true
	case !l.touched(): // Comparing uses the stream up, so do it only where no fresh start can follow.
		return l.beginAfresh(ctx)
	}
	return nil
}

func (l *Load) readJournal(ctx context.Context) (err error) {
	if l.opts.DryRun {
		if earlier := l.peek(ctx, l.key); earlier.touched() && !l.opts.Restart {
			l.warn("this load is running or unfinished (%s); without --dry-run it would go on from there", earlier.progress())
		}
		return nil
	}
	l.state, err = replay(l.journal.Read(ctx))
	if errors.Is(err, journal.ErrDamaged) {
		l.state = state{}
		if !l.opts.Restart {
			return errs.Usagef("%w; see what the table has with hfilekit verify, and pass --restart to load everything again", err)
		}
		l.warn("%v; what its load had staged stays where it is", err)
		err = l.journal.Clear(ctx)
	}
	if err != nil || l.retired {
		return err
	}
	if err := l.fenceEarlierRuns(ctx); err != nil {
		return err
	}
	// This also brings back the sources of --move that a request had taken.
	return l.resolveAttempts(ctx, l.inFlight(), unknown)
}

// beginAfresh gives up the journal's load, if there is one, and begins another.
func (l *Load) beginAfresh(ctx context.Context) error {
	if err := l.repairUnfinished(ctx); err != nil {
		return err
	}
	begin := &beginning{
		ID: storage.RandomName(16), Cluster: l.env.Cluster.ID(), Table: l.Name.String(), Name: l.opts.Name,
		Settings: map[string]string{},
	}
	maps.Copy(begin.Settings, l.opts.Settings)
	if l.begin != nil {
		if err := l.retire(); err != nil {
			return err
		}
		var err error
		if begin.Litter, err = l.removeStaged(ctx); err != nil {
			return err
		}
	}
	first := record{Begin: begin}
	if !l.done && l.claimed == l.opts.Snapshot {
		first.Snapshot = l.claimed
	}
	l.began = true
	return l.note(first)
}

// resumeStream goes on with the journal's load if the stream has given the same cells again.
func (l *Load) resumeStream(ctx context.Context, again *Plan) error {
	switch {
	case again.Digest == l.plan.Digest:
		l.began, l.report.Resumed = true, true
		return nil
	case !l.done:
		return l.errBlocked("the input now gives other cells")
	}
	if err := l.discard(ctx); err != nil {
		return err
	}
	l.state = state{}
	return errors.New("the input was used up in telling it from that of an earlier load, " +
		"which was killed as it cleaned up; nothing was loaded, so send it again")
}

func (l *Load) errBlocked(change string) error {
	return errs.Usagef("an earlier load into %s is unfinished (%s), and %s. Undo that to finish the load, "+
		"or pass --restart to give it up and load everything now given (the journal is %s)",
		l.Name, l.progress(), change, l.journalDir(l.key))
}

// findChange says what keeps this run from going on with the journal's load, or "".
func (l *Load) findChange(ctx context.Context) (string, error) {
	if l.Table == nil && (l.identity != nil || len(l.plan.Families) == 0) {
		return "the table has since been dropped", nil
	}
	if l.identity != nil {
		now, err := l.env.Cluster.Identity(ctx, l.Name)
		if err != nil || !now.Continues(*l.identity) {
			return "the table has since been recreated or truncated", err
		}
	}
	if change := l.begin.changedSetting(l.opts.Settings); change != "" {
		return change, nil
	}
	if l.overtaken() {
		return "a later --replace has since taken its place", nil
	}
	if l.opts.Inputs == nil {
		return "", nil
	}
	return l.findChangedInput(ctx)
}

func (b *beginning) changedSetting(now map[string]string) string {
	// In release 4f3fe17, bulkload.Load recorded no settings.
	if b.Settings == nil && len(b.Name) > 0 && b.Name[0] == KindLoad {
		return ""
	}
	keys := slices.Concat(slices.Collect(maps.Keys(b.Settings)), slices.Collect(maps.Keys(now)))
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if was, is := b.Settings[key], now[key]; was != is {
			return fmt.Sprintf("--%s was %s and is now %s", strings.ReplaceAll(key, "_", "-"), orUnset(was), orUnset(is))
		}
	}
	return ""
}

func orUnset(value string) string {
	if value == "" {
		return "not given"
	}
	return value
}
