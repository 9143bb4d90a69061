package engine

import (
	"cmp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/klog2otel/klog2otel/internal/evidence/join"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/assemble"
	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/spans"
)

// A Finding is a block, a note or a warning, on its way from a [Parser] to a
// [Linker].
type Finding struct {
	printed *assemble.Block // before Build
	text    string
	block   *join.Block // after it
	note    *join.Note
	warning *Warning
}

// A Parser is the first half of a stream. It shares nothing with other streams,
// so several can run at once.
type Parser struct {
	options   Options
	found     func(Finding)
	scanner   *unwrap.Scanner
	assembler assemble.Assembler
	builder   kube.Builder
	resources Resources
}

// NewParser returns a Parser that calls found, in the log's order.
func NewParser(options Options, found func(Finding)) *Parser {
	p := &Parser{options: options, found: found, resources: Resources{Given: options.Resource}}
	p.assembler.Block = p.block
	p.assembler.Warn = func(at unwrap.Position, cause string) {
		found(Finding{warning: &Warning{at.File, at.Line, cause}})
	}
	p.scanner = unwrap.NewScanner(unwrap.Config{Piece: p.assembler.Add, Phrases: join.Phrases, Remark: func(r unwrap.Remark) {
		if note := join.ParseNote(r); note != nil {
			found(Finding{note: note})
		}
	}})
	return p
}

// NextFile says that the following bytes are those of another file of the
// stream. Its path names it in warnings, and may name the pod.
func (p *Parser) NextFile(path string) { p.scanner.NextFile(path) }

// Write takes the next bytes of UTF-8 text, cut anywhere. It never fails.
func (p *Parser) Write(text []byte) (int, error) { return p.scanner.Write(text) }

// WriteLine takes one or more whole lines, with their absolute time if known.
func (p *Parser) WriteLine(text []byte, stamp time.Time) { p.scanner.WriteLine(text, stamp) }

// Close ends the stream.
func (p *Parser) Close() {
	p.scanner.Close()
	p.assembler.Close()
}

func (p *Parser) block(b *assemble.Block) {
	f := Finding{printed: b}
	if p.options.KeepText {
		var text strings.Builder
		for i := range b.Pieces {
			text.WriteString(b.Pieces[i].Text)
			text.WriteByte('\n')
		}
		f.text = text.String()
	}
	b.Pieces = nil
	p.found(f)
}

// Build turns a finding's block into spans, as a [Linker] needs it. It shares
// nothing with the Parser's other methods, so it can run beside them.
func (p *Parser) Build(f Finding) Finding {
	b := f.printed
	if b == nil {
		return f
	}
	start := p.startOf(&b.Header, b.Origin.Stamp)
	_, offset := start.Zone()
	out := &join.Block{
		Tree: p.builder.Build(&b.Block, start.UTC()), Origin: b.Origin, Zone: time.Duration(offset) * time.Second, Text: f.text,
		Missing: b.Missing, Key: xxhash.Sum64String(b.Header.Text) ^ p.options.Realm, Bytes: b.Bytes, First: b.First, Last: b.Last,
	}
	resource := p.resources.Of(b.Origin.Source, cmp.Or(out.Service, "unknown_service"))
	for span := range (&spans.Trace{Root: out.Root}).All() {
		span.Resource = resource
	}
	return Finding{block: out}
}

// startOf places a header's local time in its zone.
func (p *Parser) startOf(header *block.Piece, stamp time.Time) time.Time {
	local, zone := header.Start, p.options.Location
	if zone == nil {
		zone = zoneFromStamp(local.Add(header.Duration), stamp)
	}
	if header.Zoned || zone == time.UTC {
		return local
	}
	return time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), local.Second(), local.Nanosecond(), zone)
}

// zoneFromStamp compares when a block was printed, by its own clock read as
// UTC, with when a wrapper received it. If they are a zone's offset apart, give
// or take the shipping delay, that is the block's zone.
func zoneFromStamp(printed, stamp time.Time) *time.Location {
	const delay = 2 * time.Minute
	apart := printed.Sub(stamp)
	offset := apart.Round(15 * time.Minute)
	if offset == 0 || offset < -12*time.Hour || offset > 14*time.Hour || (apart-offset).Abs() > delay {
		return time.UTC
	}
	return time.FixedZone("", int(offset.Seconds()))
}
