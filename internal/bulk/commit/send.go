package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// maxFailures is how often one region may refuse files, or leave their outcome unknown.
const maxFailures = 4

var errRefused = errors.New(`answered "not loaded"`)

// request is the pending files of one region, and what came of sending them.
type request struct {
	region *cluster.Region
	files  []*trackedFile
	err    error // a failure that is worth another try
}

// Send loads the files in rounds, each against the regions as they then are, and then verifies if asked to.
func (l *Load) Send(ctx context.Context) error {
	backoff := l.env.Cluster.Backoff()
	failures := map[string]int{} // by region
	for len(l.pending()) > 0 {
		requests, err := l.sendRound(ctx)
		if err != nil {
			return l.blameTable(ctx, err)
		}
		var lastFailure error
		for _, r := range requests {
			if len(r.files) > countPending(r.files) {
				backoff = l.env.Cluster.Backoff()
			}
			if r.err == nil {
				continue
			}
			if errors.Is(r.err, cluster.ErrFilesHidden) {
				l.stagingHidden = true
				continue
			}
			lastFailure = r.err
			if !cluster.Transient(r.err) {
				failures[string(r.region.Name)]++
			}
			if failures[string(r.region.Name)] == maxFailures {
				return fmt.Errorf("%w (tried %d times)", r.err, maxFailures)
			}
		}
		if lastFailure != nil {
			if err := backoff.Wait(ctx, lastFailure); err != nil {
				return err
			}
		}
	}
	if err := l.checkCurrent(ctx); err != nil {
		return err
	}
	if err := l.repairAfter(ctx, &l.state); err != nil {
		return l.blameTable(ctx, err)
	}
	return l.blameTable(ctx, l.verify(ctx))
}

func countPending(files []*trackedFile) (count int) {
	for _, f := range files {
		if !f.loaded {
			count++
		}
	}
	return count
}

// sendRound sends each region its due files, once. After a signal, or an error that
// another round cannot fix, it starts no further request and awaits those that run.
func (l *Load) sendRound(ctx context.Context) ([]*request, error) {
	for _, t := range l.targets() {
		var err error
		if t.Regions, err = l.env.Cluster.Regions(ctx, t.Name); err != nil {
			return nil, err
		}
	}
	if err := l.checkSameTable(ctx); err != nil {
		return nil, err
	}
	if err := l.checkCurrent(ctx); err != nil {
		return nil, err
	}
	if err := l.splitSpanning(ctx); err != nil {
		return nil, err
	}
	files := l.due()
	requests := l.groupByRegion(files)
	// A load that cannot be finished does not go on.
	for _, r := range requests {
		if r.region.Broken != nil {
			r.err = r.region.Broken
			return []*request{r}, nil
		}
	}
	if err := l.stage(ctx, files); err != nil {
		return nil, err
	}
	requests = newRowsFirst(requests)
	add := l.env.Progress.Start("loading", totalSize(files))
	if l.renames() {
		if err := l.sentDir().MkdirAll(searchable(ctx)); err != nil {
			return nil, err
		}
	}
	return requests, safego.Each(ctx, l.opts.ParallelRegions, requests, func(_ context.Context, r *request) error {
		err := l.send(l.lasting, r)
		if err == nil && r.err == nil {
			add(totalSize(r.files))
		}
		return err
	})
}

func (l *Load) groupByRegion(files []*trackedFile) (requests []*request) {
	byRegion := map[*cluster.Region][]*trackedFile{}
	for _, f := range files {
		regions := l.targetOf(&f.File).Regions
		region := &regions[regions.Find(f.First)]
		byRegion[region] = append(byRegion[region], f)
	}
	for _, t := range l.targets() {
		for i := range t.Regions {
			if group := byRegion[&t.Regions[i]]; len(group) > 0 {
				requests = append(requests, &request{region: &t.Regions[i], files: group})
			}
		}
	}
	return requests
}

// send makes one request and resolves its files.
func (l *Load) send(ctx context.Context, r *request) error {
	call, err := l.announce(ctx, r.files)
	if err != nil {
		return err
	}
	accepted, err := l.env.Cluster.BulkLoadHFiles(ctx, r.region, call)
	replied := outcomeOfReply(accepted, err, len(r.files))
	if !accepted && err == nil {
		err = l.refusal(r)
	}
	if resolveErr := l.resolveAttempts(ctx, r.files, replied); resolveErr != nil {
		return errors.Join(err, resolveErr)
	}
	left := countPending(r.files)
	if left < len(r.files) && errors.Is(err, errRefused) {
		l.warn(`the region server %s answered "not loaded", but had moved files into the region; if it failed to open one, `+
			"its cells show only once the region is reopened, which hfilekit verify --table can tell", r.region.Server)
	}
	if left == 0 {
		return nil
	}
	table := l.targetOf(&r.files[0].File).Name
	err = fmt.Errorf(`loading the region of %s that starts at "%s": %w`, table, escape.Short(r.region.Start), err)
	switch {
	case errors.Is(err, cluster.ErrFilesHidden):
		if _, known := l.serverFolder(); !known || l.stagingHidden {
			return fmt.Errorf("%w; HBase's user needs execute access to %s and each folder above it, or else %s",
				err, l.sentDir().Dir(), stagingRemedy)
		}
	case !cluster.Transient(err) && !errors.Is(err, cluster.ErrUnknown) && !errors.Is(err, errRefused):
		return err
	}
	r.err = err
	return nil
}

// outcomeOfReply returns what a reply proves of all the files of its request.
func outcomeOfReply(accepted bool, err error, files int) outcome {
	switch {
	case accepted:
		return loaded
	case err == nil && files == 1: // Of several, some may have been loaded.
		return notLoaded
	case cluster.Transient(err), errors.Is(err, cluster.ErrDenied):
		return notLoaded
	case errors.Is(err, cluster.ErrTLS), errors.Is(err, cluster.ErrFilesHidden):
		return notLoaded
	}
	return unknown
}

// announce journals an attempt for each file, and gives the files the names of the request that it returns.
func (l *Load) announce(ctx context.Context, files []*trackedFile) (cluster.BulkLoad, error) {
	call := cluster.BulkLoad{Token: l.token, NoReplicate: l.opts.NoReplicate}
	var attempts []attempt
	var renames [][2]storage.Path
	for _, f := range files {
		staged, err := l.stagedPath(ctx, f)
		if err == nil && !f.Ours && l.sentAsItIs(f) {
			err = l.checkUnchanged(ctx, staged)
		}
		if err != nil {
			return call, err
		}
		sent := staged
		if l.renames() {
			sent = l.sentDir().Join(l.nameOf(f.id + "-" + storage.RandomName(8)))
			renames = append(renames, [2]storage.Path{staged, sent})
		}
		attempts = append(attempts, attempt{
			File: f.id, Staged: staged.URL(), Sent: sent.URL(), Token: l.token,
			BackMeansNotLoaded: l.renames() && l.staging.SameFileSystem(l.root), GoneMeansLoaded: l.goneMeansLoaded(f),
		})
		call.Files = append(call.Files, cluster.BulkFile{Family: f.Family, URL: sent.URLFor(l.root)})
	}
	if err := l.note(record{Sending: attempts}); err != nil {
		return call, err
	}
	if err := l.renameAll(ctx, renames); err != nil {
		return call, errors.Join(err, l.resolveAttempts(ctx, files, notLoaded))
	}
	return call, nil
}

// renameAll ends with a look at the lock, since the RPC follows.
func (l *Load) renameAll(ctx context.Context, renames [][2]storage.Path) error {
	for _, names := range renames {
		if err := names[0].Rename(ctx, names[1]); err != nil {
			return explainDenial(ctx, err, names[0].Dir(), "write")
		}
	}
	return l.CheckLock(ctx)
}

func (l *Load) refusal(r *request) error {
	hint := fmt.Sprintf("the server must be able to read %s", l.staging)
	switch {
	case l.tracksFiles(r.files[0]):
		hint = fmt.Sprintf("under the FILE store-file tracker %s must be able to write the family's folder in the region", l.env.User)
	case l.renames():
		hint = fmt.Sprintf("%s must be in the same encryption zone as HBase, if there is one", l.staging)
	}
	return fmt.Errorf(`the region server %s %w; only its log has the reason, after "Failed to complete bulk load" (one cause: %s)`,
		r.region.Server, errRefused, hint)
}
