// Package assemble gathers pieces into blocks.
//
// An [Assembler] takes the pieces of one stream in the order of the log. Those of
// several blocks may be interleaved, each may be there twice, and a block may
// arrive backwards, as it does in an export that is sorted newest first. A block
// is open from its first piece until its last, or until it is given up. Each then
// gives either a [Result] or a warning, so none is lost in silence, and the memory
// that open blocks take is bounded.
package assemble

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/source"
)

const (
	// maxOpen is how many later blocks may begin before one is given up, and
	// so how many are open at once.
	maxOpen      = 1000
	maxOpenBytes = 16 << 20

	// patience is how long a block waits for its END once the log is quiet.
	patience = 3 * time.Second
)

// A Result is an assembled block, with its place in the log.
type Result struct {
	block.Block
	Origin unwrap.Origin // the header's
	Pieces []block.Piece // valid only during the call that receives them
	Bytes  int

	// First and Last are the offsets of its first and last records.
	First, Last int64
}

// An Assembler takes the pieces of one stream.
type Assembler struct {
	Emit func(*Result)
	Warn func(at unwrap.Position, cause string)

	// Delay is added to the time for which Idle waits.
	Delay time.Duration

	open         []*partial // oldest first
	openBytes    int
	begun        int
	previous     string // the last piece's text
	previousFrom source.Process
	spare        *partial // closed, and kept for its memory
}

// A partial is a block that is still arriving.
type partial struct {
	number      int64
	pieces      []block.Piece
	origin      unwrap.Origin
	first, last int64
	bytes       int
	serial      int
	quietSince  time.Time
	doubled     bool // each of its lines is in the log twice
	refused     bool
}

func (p *partial) hasHeader() bool { return p.pieces[0].Kind == block.Header }

// Add takes the next piece.
func (a *Assembler) Add(piece *block.Piece, origin *unwrap.Origin) {
	p := a.find(piece, origin)
	if piece.Text == a.previous && origin.Process == a.previousFrom && a.isEcho(p, piece) {
		return
	}
	a.previous, a.previousFrom = piece.Text, origin.Process
	if p != nil && !p.accepts(piece) {
		a.close(p)
		p = nil
	}
	if piece.Kind == block.Header && piece.Zoned {
		a.closeOldStyle(origin.Process)
	}
	if p == nil {
		p = a.begin(piece.Number, origin)
	}
	a.append(p, piece, origin)
	switch {
	case len(p.pieces) == 1:
	case piece.Kind == block.Header:
		slices.Reverse(p.pieces)
		p.origin = *origin
		a.close(p)
	case piece.Kind == block.End:
		a.close(p)
	}
	for len(a.open) > 0 && (a.begun-a.open[0].serial >= maxOpen || a.openBytes > maxOpenBytes) {
		a.close(a.open[0])
	}
}

// find returns the open block that piece belongs to. Numbers are not unique,
// so the process decides between blocks that share one.
func (a *Assembler) find(piece *block.Piece, origin *unwrap.Origin) (found *partial) {
	for _, p := range slices.Backward(a.open) {
		switch {
		case p.number != piece.Number:
		case p.origin.Process == origin.Process:
			return p
		case piece.Kind == block.Header && p.hasHeader():
		case found == nil || piece.Kind == block.End && p.pieces[0].EndsWith(piece):
			found = p
		}
	}
	return found
}

// isEcho reports whether a piece that equals the one before is a shipper's
// copy. Two headers or ENDs are never equal otherwise. Two steps can be, so they
// count as copies only in a block whose header or END came twice.
func (a *Assembler) isEcho(p *partial, piece *block.Piece) bool {
	if piece.Kind != block.Header && piece.Kind != block.End {
		return p != nil && p.doubled
	}
	if p != nil {
		p.doubled = true
	}
	return true
}

// accepts reports whether piece goes on with p, or begins another block that has
// the same number.
func (p *partial) accepts(piece *block.Piece) bool {
	first := &p.pieces[0]
	switch {
	case piece.Kind == block.End:
		return first.Kind != block.End
	case piece.Kind != block.Header:
		return true
	case first.Kind == block.End: // backwards
		return piece.Damaged || piece.EndsWith(first)
	default:
		return first.Kind == block.OldStep && piece.Zoned && first.At <= piece.Duration
	}
}

// closeOldStyle ends the process's block of the generation that need not print
// END: klog writes a block in one go, so the next header shows that it is over.
func (a *Assembler) closeOldStyle(process source.Process) {
	for _, p := range slices.Backward(a.open) {
		if p.pieces[0].Zoned && p.origin.Process == process {
			a.close(p)
			return
		}
	}
}

func (a *Assembler) begin(number int64, origin *unwrap.Origin) *partial {
	p := a.spare
	if p == nil {
		p = new(partial)
	}
	a.spare = nil
	a.begun++
	*p = partial{number: number, pieces: p.pieces[:0], origin: *origin, first: origin.Offset, serial: a.begun}
	a.open = append(a.open, p)
	return p
}

func (a *Assembler) append(p *partial, piece *block.Piece, origin *unwrap.Origin) {
	p.last, p.quietSince = origin.Offset, time.Time{}
	if p.refused && piece.Kind != block.End && piece.Kind != block.Header {
		return
	}
	p.pieces = append(p.pieces, *piece)
	p.bytes += len(piece.Text)
	a.openBytes += len(piece.Text)
	const headerAndEnd = 2
	switch {
	case p.refused:
	case p.bytes > block.MaxBytes:
		a.refuse(p, fmt.Sprintf("it is larger than %d MiB", block.MaxBytes>>20))
	case len(p.pieces) > block.MaxItems+headerAndEnd:
		a.refuse(p, fmt.Sprintf("it has more than %d steps and operations", block.MaxItems))
	}
}

// refuse warns once. The block stays open, so that its later pieces are dropped
// and do not count as a block without a header.
func (a *Assembler) refuse(p *partial, cause string) {
	a.Warn(p.origin.Position, "block refused: "+cause)
	first := p.pieces[0]
	first.Text, first.Name, first.Fields = "", "", ""
	a.openBytes -= p.bytes
	p.pieces, p.bytes, p.refused = []block.Piece{first}, 0, true
}

func (a *Assembler) close(p *partial) {
	i := slices.Index(a.open, p)
	a.open = slices.Delete(a.open, i, i+1)
	a.openBytes -= p.bytes
	a.spare = p
	if p.refused {
		return
	}
	if !p.hasHeader() {
		a.Warn(p.origin.Position, "block skipped: its first line is missing")
		return
	}
	b, err := block.Build(p.pieces)
	if err != nil {
		a.Warn(p.origin.Position, err.Error())
		return
	}
	a.Emit(&Result{Block: b, Origin: p.origin, Pieces: p.pieces, Bytes: p.bytes, First: p.first, Last: p.last})
}

// Idle says that the log holds nothing more at the time now. It gives up on
// the blocks that have not grown for a few seconds.
func (a *Assembler) Idle(now time.Time) {
	for _, p := range slices.Clone(a.open) {
		if p.quietSince.IsZero() {
			p.quietSince = now
		}
		if now.Sub(p.quietSince) >= patience+a.Delay {
			a.close(p)
		}
	}
}

// Close gives up on all open blocks.
func (a *Assembler) Close() {
	for len(a.open) > 0 {
		a.close(a.open[0])
	}
}

// Held returns the earliest offset of an open block, or math.MaxInt64.
func (a *Assembler) Held() int64 {
	held := int64(math.MaxInt64)
	for _, p := range a.open {
		held = min(held, p.first)
	}
	return held
}

// Size returns about how many bytes are held, and zero only if no block is open.
func (a *Assembler) Size() int { return a.openBytes + len(a.open) }
