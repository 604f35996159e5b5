package columnar

import (
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hfilekit/hfilekit/internal/base/safego"
)

// largePage is the size from which the threads would run out of rows while a page is decompressed.
const largePage = 512 << 10

// columnPages gives a flat column's pages through all its row groups. After a large page it may read the next at once.
type columnPages struct {
	footer     *metadata.FileMetaData
	leaf       int
	looksAhead bool

	reading   safego.Group // owns the fields below until it is waited for
	pages     *pageReader
	nextGroup int
	left      int64 // values in the row group's pages that are yet to be read
	ahead     *columnPage
}

type columnPage struct {
	header      pageHeader
	page        *page // which the receiver holds
	startsGroup bool
	err         error
}

func newColumnPages(footer *metadata.FileMetaData, file *io.SectionReader, leaf int, looksAhead bool) *columnPages {
	return &columnPages{
		footer: footer, leaf: leaf, looksAhead: looksAhead, reading: safego.NewGroup(), pages: newPageReader(file),
	}
}

func (c *columnPages) next() columnPage {
	if err := c.reading.Wait(); err != nil {
		return columnPage{err: err}
	}
	p := c.ahead
	c.ahead = nil
	if p == nil {
		p = c.read()
	}
	if c.looksAhead && p.err == nil && p.header.size >= largePage {
		c.reading.Go(func() error {
			c.ahead = c.read()
			return nil
		})
	}
	return *p
}

func (c *columnPages) read() *columnPage {
	p := new(columnPage)
	p.err = safego.Call(func() (err error) {
		for ; c.left <= 0; c.nextGroup++ {
			if c.nextGroup == c.footer.NumRowGroups() {
				return errShortPage
			}
			chunk, err := c.footer.RowGroup(c.nextGroup).ColumnChunk(c.leaf)
			if err != nil {
				return err
			}
			c.pages.start(chunk)
			c.left, p.startsGroup = chunk.NumValues(), true
		}
		p.header, p.page, err = c.pages.next()
		return err
	})
	if p.header.kind == dataPageV1 || p.header.kind == dataPageV2 {
		c.left -= int64(p.header.count)
	}
	return p
}

func (c *columnPages) release() {
	_ = c.reading.Wait() // Nobody wants that page.
	if c.ahead != nil {
		c.ahead.page.release()
		c.ahead = nil
	}
}
