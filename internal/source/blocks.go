package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hfilekit/hfilekit/internal/source/avro"
	"github.com/hfilekit/hfilekit/internal/source/columnar"
)

const arrowFileMagic = "ARROW1\x00\x00"

// FromArrow returns a standard input that stands for a stream of record batches,
// which are read in place. The stream stays the caller's, who releases it after the job.
func FromArrow(stream array.RecordReader) io.Reader {
	return arrowStdin{Reader: strings.NewReader(""), stream: stream}
}

type arrowStdin struct {
	io.Reader
	stream array.RecordReader
}

func (in *openInput) columnarOptions() columnar.Options {
	return columnar.Options{
		Expand: in.Expand, Paths: in.Paths, Constants: in.input.constants, Needs: in.Needs, Dates: &in.Dates,
		BlockBytes: in.ChunkBytes, Threads: in.Threads, Budget: in.Budget,
	}
}

func openParquet(in *openInput, content *bufio.Reader) (columnar.Input, error) {
	whole, err := in.randomAccess(content)
	if err != nil {
		return nil, err
	}
	return columnar.OpenParquet(whole, in.columnarOptions())
}

func openArrow(in *openInput, content *bufio.Reader) (columnar.Input, error) {
	if !isEmpty(content) && !startsWith(content, arrowFileMagic) {
		return columnar.OpenArrowStream(content, in.columnarOptions())
	}
	whole, err := in.randomAccess(content)
	if err != nil {
		return nil, err
	}
	return columnar.OpenArrowFile(whole, in.columnarOptions())
}

func openAvro(in *openInput, content *bufio.Reader) (columnar.Input, error) {
	if isEmpty(content) {
		return nil, in.end()
	}
	return avro.Open(content, in.maxRecordSize, in.columnarOptions())
}

func isEmpty(content *bufio.Reader) bool {
	_, err := content.Peek(1)
	return errors.Is(err, io.EOF)
}

// randomAccess returns the content for a format that is read from its end.
func (in *openInput) randomAccess(content *bufio.Reader) (*io.SectionReader, error) {
	if isEmpty(content) {
		return nil, in.end()
	}
	if in.file != nil {
		return io.NewSectionReader(notingReaderAt{in.file, &in.fault}, 0, in.file.Size()), nil
	}
	all, err := io.ReadAll(io.LimitReader(content, int64(in.maxRecordSize)+1))
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	if len(all) > in.maxRecordSize {
		return nil, fmt.Errorf("is %s from a pipe or a compressed file, which is held in memory up to --max-record-size; "+
			"give it as a plain file", in.format.name)
	}
	err = in.Budget.Check(2*int64(len(all)), "is held in memory, since it comes from a pipe or a compressed file, and")
	return io.NewSectionReader(bytes.NewReader(all), 0, int64(len(all))), err
}

// useBlocks takes the result of opening a columnar input.
func (in *openInput) useBlocks(blocks columnar.Input, resume Position, err error) error {
	if err != nil {
		return in.blockError(err)
	}
	in.at = resume
	reader := &blockReader{openInput: in, blocks: blocks}
	in.nextChunk = reader.next
	in.closers = append(in.closers, reader.close)
	return nil
}

// blockError makes a sentence of a columnar input's error.
func (in *openInput) blockError(err error) error {
	switch fault := in.fault.err(); {
	case fault != nil:
		return fmt.Errorf("reading %s: %w", in.input.Name, fault)
	case errors.Is(err, columnar.ErrEncrypted):
		return encryptedParquet.refuse(in.input)
	default:
		return fmt.Errorf("%s %w", in.input.Name, err)
	}
}

// blockReader makes chunks of a columnar input's blocks.
type blockReader struct {
	*openInput
	blocks columnar.Input
	held   *columnar.Block // has rows that no chunk has yet
}

func (r *blockReader) next(c *Chunk) error {
	if err := r.hold(); err != nil {
		return err
	}
	end := r.held.First + r.held.Rows
	c.Start, c.End = r.at, Position{Offset: end}
	if r.Stamp != nil {
		var err error
		if c.Stamp, c.End.Offset, err = r.Stamp(r.input, c.Start.Offset, end); err != nil {
			return err
		}
	}
	if c.End.Offset < end { // An earlier run had other blocks, as under another version.
		c.block = r.held.CutBefore(c.End.Offset)
	} else {
		c.block, r.held = r.held, nil
	}
	c.width = c.block.Width()
	c.DoneBytes = int64(c.block.Done * float64(r.input.Size))
	if c.block.Done == 0 {
		c.DoneBytes = r.bytesRead.Load()
	}
	r.at = c.End
	return nil
}

// hold gets the block that has the next row.
func (r *blockReader) hold() error {
	for r.held == nil {
		block, err := r.blocks.Next()
		switch {
		case errors.Is(err, io.EOF) && r.fault.err() == nil:
			return r.end()
		case err != nil:
			return r.blockError(err)
		case block.First+block.Rows <= r.at.Offset: // An earlier run has stored these.
			block.Release()
		default:
			r.held = block
		}
	}
	return nil
}

func (r *blockReader) close() {
	if r.held != nil {
		r.held.Release()
	}
	r.blocks.Close()
}
