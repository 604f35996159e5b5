package storage

import (
	"context"
	"io/fs"
	"sync"
	"time"
)

// Throttled returns p such that all the files created at or below it share a
// rate in bytes a second. A rate of 0 is no limit.
func (p Path) Throttled(rate int64) Path {
	if rate > 0 {
		p.fs = &throttled{FileSystem: p.fs, rate: rate}
	}
	return p
}

type throttled struct {
	FileSystem
	rate int64

	mu   sync.Mutex
	paid time.Time // when the bytes granted so far are due
}

func (t *throttled) Create(ctx context.Context, name string) (Writer, error) {
	w, err := t.FileSystem.Create(ctx, name)
	return throttledWriter{w, ctx, t}, err
}

func (t *throttled) wait(ctx context.Context, size int) error {
	t.mu.Lock()
	if now := time.Now(); t.paid.Before(now) {
		t.paid = now
	}
	t.paid = t.paid.Add(time.Duration(size) * time.Second / time.Duration(t.rate))
	pause := time.Until(t.paid)
	t.mu.Unlock()
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type throttledWriter struct {
	Writer
	ctx   context.Context
	limit *throttled
}

func (w throttledWriter) Write(b []byte) (written int, err error) {
	const step = 256 << 10 // keeps bursts short
	for written < len(b) && err == nil {
		part := b[written:min(len(b), written+step)]
		if err = w.limit.wait(w.ctx, len(part)); err == nil {
			var n int
			n, err = w.Writer.Write(part)
			written += n
		}
	}
	return written, err
}

// Discard returns an empty folder that takes any file and keeps none.
func Discard() Path { return Path{fs: discard{}, scheme: "discard", name: "/", shown: "(dry run)"} }

type discard struct{}

func (discard) Open(context.Context, string) (Reader, error)   { return nil, fs.ErrNotExist }
func (discard) Create(context.Context, string) (Writer, error) { return discard{}, nil }
func (discard) WriteNew(context.Context, string, []byte) error { return nil }
func (discard) Stat(context.Context, string) (Info, error)     { return Info{}, fs.ErrNotExist }
func (discard) List(context.Context, string) ([]Info, error)   { return nil, fs.ErrNotExist }
func (discard) Rename(context.Context, string, string) error   { return nil }
func (discard) Remove(context.Context, string) error           { return nil }
func (discard) RemoveAll(context.Context, string) error        { return nil }
func (discard) MkdirAll(context.Context, string) error         { return nil }
func (discard) Close() error                                   { return nil }
func (discard) Write(b []byte) (int, error)                    { return len(b), nil }
func (discard) Commit() error                                  { return nil }
func (discard) Abort()                                         {}
