package lease

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/hfilekit/hfilekit/internal/base/progress"
	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/storage"
)

// HDFS and S3 have no lock that ends with its holder, and their one atomic step is
// to create a file that does not exist. So the lock is a chain of claims:
//
//	NAME             the first claim: who holds it, and a random token
//	NAME.d/ID        the claim that succeeds the claim with this ID
//	NAME.d/ID.beat   rewritten at every heartbeat by the holder of the claim with this ID
//
// The last claim holds the lock. Claims are never rewritten, and a dead holder has
// only one successor's name, so two waiters cannot both take over. Removing NAME
// frees the lock. Only the waiter's own clock is used.
const sideSuffix = ".d"

// Heartbeat is how often a holder shows that it is alive. Tests shorten it.
var Heartbeat = 2 * time.Second

// missedBeats is how many heartbeats a holder must miss to count as dead.
const missedBeats = 10

// Grace is how long a holder may go on after a signal, to end in a known state.
const Grace = 30 * time.Second

type claim struct {
	file    storage.Path
	content string
	id      string
}

func newClaim(file storage.Path, content string) claim {
	// Release 4f3fe17 counts its heartbeats on a third line.
	lines := strings.SplitN(content, "\n", 3)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", file.Base(), lines[:min(2, len(lines))]))
	return claim{file, content, fmt.Sprintf("%x", sum[:12])}
}

type chain struct {
	root, side storage.Path
	claims     []claim // ours is the last, once the lock is acquired

	stopBeating context.CancelFunc
	beating     safego.Group
}

func newChain(root storage.Path) *chain {
	return &chain{root: root, side: root.Dir().Join(root.Base() + sideSuffix)}
}

func (c *chain) last() claim                     { return c.claims[len(c.claims)-1] }
func (c *chain) successor(of claim) storage.Path { return c.side.Join(of.id) }
func (c *chain) beatFile(of claim) storage.Path  { return c.side.Join(of.id + ".beat") }

// acquireClaim waits under ctx, and then sends heartbeats under lasting.
func acquireClaim(ctx, lasting context.Context, root storage.Path) (lock, error) {
	c := newChain(root)
	content := holder() + "\n" + rand.Text() + "\n"
	defer progress.Begin(ctx, "the lock "+root.String()).End()
	for {
		if err := c.read(ctx); err != nil {
			return nil, err
		}
		if len(c.claims) > 0 && c.last().content == content {
			break
		}
		next, err := c.awaitTurn(ctx)
		if err == nil {
			// Reading the chain again tells whether this claim counts.
			err = next.WriteNew(ctx, []byte(content))
		}
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, errChainChanged) {
			return nil, err
		}
	}
	lasting, c.stopBeating = context.WithCancel(lasting)
	c.beating = safego.NewGroup()
	c.beating.Go(func() error { return c.beat(lasting) })
	return c, nil
}

// read follows the chain from its root.
func (c *chain) read(ctx context.Context) error {
	c.claims = nil
	for file := c.root; ; file = c.successor(c.last()) {
		content, found, err := readIfExists(ctx, file)
		if !found {
			return err
		}
		c.claims = append(c.claims, newClaim(file, content))
	}
}

func readIfExists(ctx context.Context, file storage.Path) (content string, found bool, err error) {
	// HDFS gives a file its length as it is closed. Until then its replicas may
	// differ, and all waiters must see the same claim, so it counts as empty.
	if file.Scheme() == storage.SchemeHDFS {
		info, err := file.Stat(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return "", false, nil
		} else if err != nil || info.Size == 0 {
			return "", err == nil, err
		}
	}
	for {
		data, err := file.ReadFile(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return "", false, nil
		}
		if !errors.Is(err, storage.ErrReplaced) {
			return string(data), err == nil, err
		}
	}
}

var errChainChanged = errors.New("the lock has changed hands")

// awaitTurn returns the name for our claim, once the holder, if any, has proved dead.
func (c *chain) awaitTurn(ctx context.Context) (storage.Path, error) {
	if len(c.claims) == 0 {
		return c.root, nil
	}
	watched := c.last()
	firstBeat, _, err := readIfExists(ctx, c.beatFile(watched))
	if err != nil {
		return storage.Path{}, err
	}
	for range missedBeats {
		if err := progress.Sleep(ctx, Heartbeat); err != nil {
			return storage.Path{}, err
		}
		beat, _, err := readIfExists(ctx, c.beatFile(watched))
		if err == nil {
			err = c.read(ctx)
		}
		switch {
		case err != nil:
			return storage.Path{}, err
		case len(c.claims) == 0 || c.last().id != watched.id:
			return storage.Path{}, errChainChanged
		case beat != firstBeat || c.last().content != watched.content:
			return storage.Path{}, errHeldBy(c.root, watched.content)
		}
	}
	return c.successor(watched), nil
}

// held looks again where the process was paused as it looked, since the answer is then out of date.
func (c *chain) held(ctx context.Context) (held bool, err error) {
	for range 3 {
		began := time.Now()
		held, err = c.isLast(ctx)
		if !held || time.Since(began) < missedBeats/2*Heartbeat {
			break
		}
	}
	return held, err
}

func (c *chain) isLast(ctx context.Context) (bool, error) {
	// The root is read last, since a successor that releases the lock removes it first.
	succeeded, err := c.successor(c.last()).Exists(ctx)
	if succeeded || err != nil {
		return false, err
	}
	content, found, err := readIfExists(ctx, c.root)
	return found && newClaim(c.root, content).id == c.claims[0].id, err
}

func (c *chain) beat(ctx context.Context) error {
	for count := 0; progress.Sleep(ctx, Heartbeat) == nil; count++ {
		held, err := c.held(ctx)
		if held {
			_ = c.beatFile(c.last()).WriteFile(ctx, fmt.Append(nil, count)) // The next heartbeat tries again.
		} else if err == nil {
			break
		}
	}
	return nil
}

// release also removes what dead holders left. Whatever it cannot remove, a later holder does.
func (c *chain) release(ctx context.Context) {
	c.stopBeating()
	_ = c.beating.Wait()
	// What is listed while we hold the lock cannot be a later holder's.
	litter, listErr := c.side.List(ctx)
	if held, _ := c.held(ctx); !held || c.root.Remove(ctx) != nil {
		return
	}
	for _, info := range litter {
		_ = c.side.Join(info.Name).Remove(ctx)
	}
	if listErr == nil {
		_ = c.side.Remove(ctx)
	}
}
