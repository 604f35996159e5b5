package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/source/columnar"
	"github.com/hfilekit/hfilekit/internal/source/compression"
	"github.com/hfilekit/hfilekit/internal/storage"
)

var errEndOfInput = errors.New("end of input")

// openInput is the input that a Reader is in.
type openInput struct {
	*Reader
	watch
	ctx        context.Context // ends when the input is closed
	input      *Input
	format     *format
	compressed bool
	at         Position
	bytesRead  atomic.Int64 // before decompression
	fault      readFault
	closers    []func()

	file storage.Reader // set where the content can be read at any offset
	pump *pump          // set where a read may block for as long as another program likes

	// nextChunk fills a chunk, or returns errEndOfInput.
	nextChunk func(*Chunk) error
}

func (in *openInput) close() {
	for _, closer := range slices.Backward(in.closers) {
		closer()
	}
}

// end returns errEndOfInput, unless the input has changed.
func (in *openInput) end() error { return cmp.Or(in.checkUnchanged(), errEndOfInput) }

func (in *openInput) open(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	in.ctx, in.closers = ctx, append(in.closers, cancel)
	if err := in.startWatch(); err != nil {
		return err
	}
	var resume Position
	if in.Resume != nil {
		if resume, err = in.Resume(in.input); err != nil {
			return err
		}
	}
	if stdin, ok := in.Stdin.(arrowStdin); ok && in.input.Stdin {
		blocks, err := columnar.OpenBatches(stdin.stream, in.columnarOptions())
		return in.useBlocks(blocks, resume, err)
	}
	if in.input.warning != "" {
		in.warn("%s", in.input.warning)
	}
	name := in.input.Name
	suggested, compression := formatOfName(name)
	content, err := in.openContent(ctx, compression)
	if err != nil {
		return err
	}
	head := headOf(content)
	isDeclaredText := in.Source.format != nil && in.Source.format.detect != nil && mayBeText(head)
	if refused := foreignOf(name, head); refused != nil && !isDeclaredText {
		return refused.refuse(in.input)
	}
	in.format = cmp.Or(in.Source.format, formatOfContent(content), suggested, anyText)
	switch {
	case in.format.content != in.Content():
		return errs.Usagef("%s holds cell lines, which cannot be mixed with records; pass --format %s", name, in.format.name)
	case in.format.openColumnar == nil:
		return in.openText(content, resume)
	case in.Follow:
		return errs.Usagef("--follow is for text, and %s is %s", name, in.format.name)
	default:
		blocks, err := in.format.openColumnar(in, content)
		return in.useBlocks(blocks, resume, err)
	}
}

// openContent returns the input's bytes, decompressed. It returns errEndOfInput where there are none.
func (in *openInput) openContent(ctx context.Context, compression string) (*bufio.Reader, error) {
	in.compressed = compression != ""
	if in.Follow && in.compressed {
		return nil, errs.Usagef("--follow cannot read the compressed file %s", in.input.Name)
	}
	content, err := in.openSource(ctx, compression)
	if errors.Is(err, io.EOF) {
		return nil, in.end()
	}
	return bufio.NewReader(notingReader{content, &in.fault}), err
}

func (in *openInput) openSource(ctx context.Context, compression string) (io.Reader, error) {
	// Pipes and devices have no size. On HDFS it is a file that is still open that may seem to have none.
	if in.Follow || in.input.Size == 0 && in.input.Path.Scheme() != storage.SchemeHDFS {
		in.pump = newPump(ctx, in.input.Name, func() (io.Reader, error) {
			raw, err := in.openStream(ctx)
			if err != nil {
				return nil, err
			}
			return in.decompress(raw, compression)
		})
		return in.pump, in.pump.start()
	}
	file, err := in.input.Path.Open(ctx)
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, func() { _ = file.Close() }) // It was only read.
	if unclosed, ok := file.(storage.Unclosed); ok {
		in.watchUnclosed(unclosed)
	}
	if file.Size() == 0 {
		return nil, io.EOF
	}
	if in.compressed && isNamedForItsInside(file) {
		in.compressed, compression = false, ""
	}
	if !in.compressed {
		in.file = file
	}
	return in.decompress(file, compression)
}

// isNamedForItsInside reports whether a file such as a.parquet.gzip is not compressed as a whole.
func isNamedForItsInside(file storage.Reader) bool {
	start := bufio.NewReader(io.NewSectionReader(file, 0, 256)) // Too little to show a tar archive.
	return formatOfContent(start) != nil || foreignOf("", headOf(start)) != nil
}

// openStream runs in the pump's goroutine, since opening a named pipe blocks until it has a writer.
func (in *openInput) openStream(ctx context.Context) (io.Reader, error) {
	switch {
	case in.input.Stdin:
		return in.Stdin, nil
	case in.Follow:
		return &follower{ctx: ctx, path: in.input.Path}, nil
	}
	file, err := in.input.Path.Open(ctx)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = file.Close() }) // It was only read.
	}
	return file, err
}

func (in *openInput) decompress(raw io.Reader, codec string) (io.Reader, error) {
	if codec == "" {
		return in.tally(raw), nil
	}
	content, err := compression.NewReader(in.tally(raw), codec)
	if err != nil {
		return nil, fmt.Errorf("%s is not %s (%w); rename it, or compress it again", in.input.Name, codec, err)
	}
	return content, nil
}
