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
	// maxOpen is how many later blocks may begin before one is given up. A process
	// writes a block in one go, so only merged logs have more than one open.
	maxOpen      = 1000
	maxOpenBytes = 16 << 20

	// endTimeout is how long a block waits for its END once the log is quiet. It allows
	// for a runtime that passes on a block's lines in several writes.
	endTimeout = 3 * time.Second
)

// A Result is an assembled block, with its place in the log. It and its lists are valid
// only during the call that receives it.
type Result struct {
	block.Block
	Origin unwrap.Origin // the header's
	Pieces []block.Piece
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

	open         []*openBlock // oldest first
	openBytes    int
	begun        int
	previous     string // the last piece's text
	previousFrom source.Process

	// These are reused.
	spare  *openBlock
	result Result
}

// An openBlock is a block that is still arriving.
type openBlock struct {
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

func (p *openBlock) hasHeader() bool { return p.pieces[0].Kind == block.Header }

// Add takes the next piece.
func (a *Assembler) Add(piece *block.Piece, origin *unwrap.Origin) {
	p := a.find(piece, origin)
	if piece.Text == a.previous && origin.Process == a.previousFrom {
		// A shipper may send every line twice. Two steps can also be equal by chance, so
		// they count as copies only in a block whose header or END came twice.
		isHeaderOrEnd := piece.Kind == block.Header || piece.Kind == block.End
		if p != nil && isHeaderOrEnd {
			p.doubled = true
		}
		if isHeaderOrEnd || p != nil && p.doubled {
			return
		}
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
func (a *Assembler) find(piece *block.Piece, origin *unwrap.Origin) (found *openBlock) {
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

// accepts reports whether piece goes on with p. If not, it begins another block that has
// the same number.
func (p *openBlock) accepts(piece *block.Piece) bool {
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

func (a *Assembler) begin(number int64, origin *unwrap.Origin) *openBlock {
	a.begun++
	p := a.spare
	if p == nil {
		p = new(openBlock)
	}
	*p = openBlock{number: number, pieces: p.pieces[:0], origin: *origin, first: origin.Offset, serial: a.begun}
	a.open, a.spare = append(a.open, p), nil
	return p
}

func (a *Assembler) append(p *openBlock, piece *block.Piece, origin *unwrap.Origin) {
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
func (a *Assembler) refuse(p *openBlock, cause string) {
	a.Warn(p.origin.Position, "block refused: "+cause)
	first := p.pieces[0]
	first.Text, first.Name, first.Fields = "", "", ""
	a.openBytes -= p.bytes
	p.pieces, p.bytes, p.refused = []block.Piece{first}, 0, true
}

func (a *Assembler) close(p *openBlock) {
	i := slices.Index(a.open, p)
	a.open = slices.Delete(a.open, i, i+1)
	a.openBytes -= p.bytes
	if p.refused {
		return
	}
	if !p.hasHeader() {
		a.Warn(p.origin.Position, "block skipped: its first line is missing")
		return
	}
	r := &a.result
	if err := r.Build(p.pieces); err != nil {
		a.Warn(p.origin.Position, err.Error())
		return
	}
	r.Origin, r.Pieces, r.Bytes, r.First, r.Last = p.origin, p.pieces, p.bytes, p.first, p.last
	a.Emit(r)
	clear(p.pieces)
	a.spare = p
}

// Idle says that the log holds nothing more at the time now. It gives up on
// the blocks that have not grown for a few seconds.
func (a *Assembler) Idle(now time.Time) {
	for _, p := range slices.Clone(a.open) {
		if p.quietSince.IsZero() {
			p.quietSince = now
		}
		if now.Sub(p.quietSince) >= endTimeout+a.Delay {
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
