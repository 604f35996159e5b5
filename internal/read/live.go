package read

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/hfilekit/hfilekit/internal/base/safego"
	"github.com/hfilekit/hfilekit/internal/cluster"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/keyvalue"
)

const (
	// fetchedBytes holds some replies of a server, so that it works on the next one while we encode.
	fetchedBytes = 4 << 20
	// cellsInCall stay in a core's own cache between being parsed and being used.
	cellsInCall = 256
)

// Table is a live table as a Source. A part is the query's rows in one region, as the regions were
// when the scan began. It reads those rows wherever splits, merges and moves have taken them since.
type Table struct {
	Client *cluster.Client
	Name   schema.TableName
}

// Parts implements Source.
func (t Table) Parts(ctx context.Context, query Query) ([]Part, error) {
	regions, err := t.Client.Regions(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	var parts []Part
	for _, region := range regions {
		if ranges := query.Within(Range{region.Start, region.End}); len(ranges) > 0 {
			parts = append(parts, t.part(query, ranges))
		}
	}
	return parts, nil
}

func (t Table) part(query Query, ranges []Range) Part {
	request := cluster.Query{
		Families: slices.Sorted(maps.Keys(query.Columns)), Qualifiers: query.Columns, Versions: query.Versions,
		Since: query.Since, KeysOnly: query.KeysOnly, FirstKeyOnly: query.FirstKeyOnly, Limit: query.Limit,
	}
	if query.Until < math.MaxInt64 {
		request.Until = query.Until
	}
	return func(ctx context.Context, yield func([]keyvalue.Cell) error) error {
		fetching := safego.NewGroup()
		defer func() { _ = fetching.Wait() }() // Its error is in the queue.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		fetched := newQueue[cluster.CellBlock](fetchedBytes)
		fetching.Go(func() error {
			fetched.fill(func() error { return t.fetch(ctx, request, ranges, fetched) })
			return nil
		})
		room := make([]keyvalue.Cell, cellsInCall)
		return fetched.drain(func(block cluster.CellBlock) error { return yieldAll(block, room, yield) })
	}
}

func yieldAll(block cluster.CellBlock, room []keyvalue.Cell, yield func([]keyvalue.Cell) error) (err error) {
	for len(block) > 0 {
		count := 0
		for ; count < len(room) && len(block) > 0; count++ {
			if block, err = block.Cut(&room[count]); err != nil {
				return err
			}
		}
		if err := yield(room[:count]); err != nil {
			return err
		}
	}
	return nil
}

func (t Table) fetch(ctx context.Context, request cluster.Query, ranges []Range, to *queue[cluster.CellBlock]) error {
	for _, r := range ranges {
		request.Start, request.Stop = r.Start, r.Stop
		if err := fetchAll(ctx, t.Client.NewScanner(t.Name, request), to); err != nil {
			return err
		}
	}
	return nil
}

func fetchAll(ctx context.Context, scanner *cluster.Scanner, to *queue[cluster.CellBlock]) error {
	defer scanner.Close(ctx)
	for {
		block, err := scanner.NextBlock(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := to.add(ctx, block, len(block)); err != nil {
			return err
		}
	}
}
