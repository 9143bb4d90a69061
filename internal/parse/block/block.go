package block

import (
	"errors"
	"fmt"
	"time"
)

// Limits on one block, all far above what real programs print.
const (
	MaxBytes = 1 << 20
	MaxItems = 10_000
	MaxDepth = 100
)

// A Block is one trace as it was printed.
type Block struct {
	Header   Piece
	Duration time.Duration // END's, which is more exact than the header's

	// Items lists operations and steps in printed order, each operation
	// followed by what it holds.
	Items []Item

	// Missing says why part of the block is absent, and is empty if none is.
	Missing string
}

// An Item is a nested operation or a step.
type Item struct {
	IsOperation  bool
	Name, Fields string

	// At is an operation's start or a step's end, from the block's start.
	At time.Duration

	// Duration is as printed. An operation's runs to when the block was
	// printed, and a step's is negative if it ran inside the operation before.
	Duration time.Duration

	// Holds counts the items inside an operation, at any depth.
	Holds int
}

// Build makes a block from its pieces, of which the first is the header. It
// keeps what can be trusted of a damaged block, and fails if nothing can.
// It replaces what b held, and reuses its memory.
func (b *Block) Build(pieces []Piece) error {
	clear(b.Items)
	b.Header, b.Duration, b.Items, b.Missing = pieces[0], pieces[0].Duration, b.Items[:0], ""
	if b.Header.Damaged {
		return errors.New("block skipped: its first line is cut or wrapped, " +
			"so save the log without a pager or a terminal, and as JSON rather than YAML")
	}
	body := pieces[1:]
	ended := len(body) > 0 && body[len(body)-1].Kind == End
	switch {
	case ended && !b.Header.EndsWith(&body[len(body)-1]):
		return errors.New("block skipped: its first line and its END disagree on the total time")
	case ended && b.Header.Number == NoNumber && !followOneAnother(body):
		return errors.New("block skipped: its lines are missing or out of order, so give the log oldest first")
	case ended:
		b.Duration = max(0, body[len(body)-1].At)
		body = body[:len(body)-1]
	case Index(b.Header.Fields) >= 0 && len(body) == 0:
		return errors.New("block skipped: its first line runs into another block")
	case b.Header.Number == NoNumber && len(body) == 0:
		return errors.New("block skipped: it has only its first line, which does not say how long it took")
	case b.Header.Number == NoNumber:
		b.Duration, b.Missing = max(0, body[len(body)-1].At), "it has no END"
	case !b.Header.Zoned: // the generation with a zone prints END only after a slow tail
		b.Missing = "it has no END"
	}
	for i := range body {
		if body[i].Damaged {
			body, ended, b.Missing = body[:i], false, "one of its lines is cut or wrapped"
			break
		}
	}
	balanced, err := b.nest(body, ended)
	switch {
	case err != nil:
		return err
	case !balanced:
		b.Items, b.Missing = nil, "its brackets do not match, so lines are missing or out of order"
	case !b.place(body):
		b.Items, b.Missing = nil, "the time of a step lies outside it"
	}
	return nil
}

// followOneAnother reports whether each step begins where the last one ended. With no
// number, that is all that shows the steps to be of the header before them.
func followOneAnother(steps []Piece) bool {
	var previous time.Duration
	for _, step := range steps {
		if !step.Damaged && (step.At-step.Duration-previous).Abs() > rounding {
			return false
		}
		previous = step.At
	}
	return true
}

// EndsWith reports whether end can belong to the header p. The header gives
// the same total, in some generations cut to milliseconds, and in the first none.
func (p *Piece) EndsWith(end *Piece) bool {
	return p.Number == NoNumber || (end.At-p.Duration).Abs() <= time.Millisecond
}

func (b *Block) nest(body []Piece, ended bool) (balanced bool, err error) {
	open := make([]int, 0, 8)
	for i := range body {
		p := &body[i]
		b.Items = append(b.Items, Item{
			IsOperation: p.Kind == Operation, Name: p.Name, Fields: p.Fields, At: p.At, Duration: p.Duration,
		})
		for _, operation := range open {
			b.Items[operation].Holds++
		}
		if p.Kind == Operation {
			open = append(open, i)
		}
		if len(open) > MaxDepth {
			return false, fmt.Errorf("block refused: it is nested more than %d deep", MaxDepth)
		}
		if p.Closes > len(open) {
			return false, nil
		}
		open = open[:len(open)-p.Closes]
	}
	return len(open) == 0 || !ended, nil
}
