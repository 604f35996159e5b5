package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/hfilekit/hfilekit/internal/cluster/rpc"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/keyvalue"
)

// Write applies Puts and delete markers of one row. They have their own timestamps, so it may send them again.
func (c *Client) Write(ctx context.Context, table schema.TableName, cells []keyvalue.Cell) error {
	if len(cells) == 0 {
		return errNoCells
	}
	return c.onRegion(ctx, table, cells[0].Row, repeatable, func(region *Region) error {
		var batch Batch
		if err := batch.Add(region, cells); err != nil {
			return err
		}
		return errors.Join(c.Multi(ctx, &batch)...)
	})
}

// Multi sends a batch once. It returns nil if every write was applied, and else
// one entry a write, in the order of Add, which is nil for those that were. A
// failed write may have been applied in part. Calls to one server share a
// connection, and the server runs those in flight in any order.
func (c *Client) Multi(ctx context.Context, batch *Batch) []error {
	call := multiCall{client: c, batch: batch}
	spans := make([]span, len(batch.regions))
	for i, region := range batch.regions {
		spans[i] = span{region, 0, len(region.ends)}
	}
	if len(spans) > 0 {
		call.send(ctx, spans)
	}
	for _, err := range call.errs {
		if err != nil {
			return call.errs
		}
	}
	return nil
}

type multiCall struct {
	client *Client
	batch  *Batch
	errs   []error // nil until one fails
}

func (m *multiCall) send(ctx context.Context, spans []span) {
	request, cells := m.batch.request[:0], make([][]byte, len(spans))
	for i, s := range spans {
		var actions message
		actions, cells[i] = s.encoded()
		region := regionField(s.name)
		request = request.WithLength(requestRegionAction, len(region)+len(actions))
		request = append(append(request, region...), actions...)
	}
	m.batch.request = request
	server := endpoint{m.batch.server, rpc.Client}
	reply, err := m.client.send(ctx, server, rpc.Request{Method: "Multi", Message: request, Cells: cells})
	for result := range message(reply.Message).All(responseRegionResult) {
		if len(spans) == 0 {
			break
		}
		m.record(ctx, spans[0], result)
		spans = spans[1:]
	}
	for _, s := range spans {
		if err == nil {
			err = unreadable("Multi", m.batch.server, errors.New("a region has no result"))
		}
		m.setAll(s, err)
	}
}

// record notes the errors of a RegionActionResult.
func (m *multiCall) record(ctx context.Context, s span, result message) {
	if exception := result.Get(regionResultException); exception != nil {
		m.setAll(s, m.batch.exception(exception))
		return
	}
	unanswered := 0
	for _, end := range s.ends[s.from:s.to] {
		unanswered += end.count
	}
	var err *rpc.Exception
	var previous message
	for outcome := range result.All(regionResultOutcome) {
		write, exception := readOutcome(outcome)
		if write < uint64(s.from) || write >= uint64(s.to) {
			continue
		}
		unanswered--
		if exception != nil {
			if err == nil || string(exception) != string(previous) {
				err, previous = m.batch.exception(exception), exception
			}
			m.set(s.ends[write].index, err)
		}
	}
	switch {
	case unanswered != 0:
		m.setAll(s, unreadable("Multi", m.batch.server, errors.New("a write has no result")))
	case s.to-s.from > 1 && cellTooLarge(err):
		// For one cell over its limit the server refuses all the region's writes, before it applies any.
		m.setAll(s, nil)
		middle := (s.from + s.to) / 2
		m.send(ctx, []span{{s.regionWrites, s.from, middle}})
		if stop := m.firstRepeatable(span{s.regionWrites, s.from, middle}); stop != nil {
			m.setAll(span{s.regionWrites, middle, s.to}, stop) // so that no write overtakes one that will be sent again
		} else {
			m.send(ctx, []span{{s.regionWrites, middle, s.to}})
		}
	}
}

func cellTooLarge(err *rpc.Exception) bool {
	return err != nil && err.Class == "DoNotRetryIOException" && strings.Contains(err.Message, "exceeds limit")
}

// readOutcome reads a ResultOrException, in one pass since there is one for each write.
func readOutcome(outcome message) (write uint64, exception message) {
	for len(outcome) > 0 {
		field, value, rest := outcome.Next()
		switch field {
		case outcomeIndex:
			write, _ = binary.Uvarint(value)
		case outcomeException:
			exception = value
		}
		outcome = rest
	}
	return write, exception
}

func (m *multiCall) firstRepeatable(s span) error {
	for _, end := range s.ends[s.from:s.to] {
		if repeatable(m.errs[end.index]) {
			return m.errs[end.index]
		}
	}
	return nil
}

func (m *multiCall) set(index int, err error) {
	if m.errs == nil {
		m.errs = make([]error, m.batch.writes)
	}
	m.errs[index] = err
}

func (m *multiCall) setAll(s span, err error) {
	for _, end := range s.ends[s.from:s.to] {
		m.set(end.index, err)
	}
}

// exception reads a NameBytesPair of a class and a stack trace.
func (b *Batch) exception(pair message) *rpc.Exception {
	return rpc.NewException(b.server, string(pair.Get(pairName)), string(pair.Get(pairValue)), false)
}
