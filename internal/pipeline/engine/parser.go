package engine

import (
	"cmp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/evidence/known"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/assemble"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// Options say how the text of a stream is read.
type Options struct {
	// Location is the zone of the log's times. If it is nil, a wrapper's stamp
	// may reveal the zone, and otherwise it is UTC.
	Location *time.Location
	// Resource is added to every span's, and wins over what the log says.
	Resource []attribute.KeyValue
	// Process is what is known of the whole stream, and wins over what its lines say.
	Process source.Process
	// KeepText fills each trace's Text, and Samples gives traffic its samples.
	KeepText, Samples bool
	Quick             known.QuickOptions

	// Delay is how late a line may reach a Stream. Idle waits that much longer.
	Delay time.Duration
	// CopyScope limits what counts as a copy: equal lines in streams of different scopes are both kept.
	CopyScope uint64
	// Cluster keeps clusters apart: nothing is joined across them, except by its audit-id.
	Cluster string
	// ClusterResource describes that cluster, in the traces of its findings.
	ClusterResource []attribute.KeyValue
}

// Skimmer returns a skimmer for a stream with these options.
func (o *Options) Skimmer() known.Skimmer { return known.Skimmer{Samples: o.Samples, Quick: o.Quick} }

func damageAt(at unwrap.Position, cause string) evidence.Item {
	entry := evidence.Entry{File: at.File, Line: at.Line, Extent: evidence.Extent{First: at.Offset}}
	return evidence.Item{Damage: &evidence.Damage{Entry: entry, Cause: cause}}
}

// A Parser turns the bytes of one stream into evidence. It shares nothing with
// other streams, so several can run at once.
type Parser struct {
	options   Options
	stream    int
	found     func(evidence.Item)
	scanner   *unwrap.Scanner
	assembler assemble.Assembler
	lines     known.Reader
	skimmer   known.Skimmer
	chunk     known.Chunk // reused
	clock     clock

	firstGuess unwrap.Position // of a block in the hour that repeats, with no stamp

	builder   kube.Builder
	resources resources
}

// NewParser returns a Parser that calls found, in the log's order. The number
// tells the stream from the engine's others.
func NewParser(stream int, options Options, found func(evidence.Item)) *Parser {
	p := &Parser{
		options: options, stream: stream, found: found,
		skimmer: options.Skimmer(),
		clock:   clock{given: options.Location}, resources: newResources(options.Resource),
	}
	p.assembler.Emit, p.assembler.Delay = p.block, options.Delay
	p.assembler.Warn = func(at unwrap.Position, cause string) { p.pass(damageAt(at, cause)) }
	p.lines = known.Reader{
		Clock: &p.clock, KeepText: options.KeepText, Samples: options.Samples, Quick: options.Quick,
		Found: p.pass,
	}
	p.scanner = unwrap.NewScanner(unwrap.Config{
		Piece: p.assembler.Add, Markers: known.Markers, Keys: known.Keys, Line: p.lines.Read,
	})
	return p
}

// NextFile says that the following bytes are those of another file of the
// stream. Its path names it in warnings, and may name the pod.
func (p *Parser) NextFile(path string) { p.scanner.NextFile(path) }

// Lines returns how many lines of the current file have been read.
func (p *Parser) Lines() int {
	next, _ := p.scanner.Next()
	return next.Line - 1
}

// Write takes the next bytes of UTF-8 text, cut anywhere. It never fails.
func (p *Parser) Write(text []byte) (int, error) {
	p.chunk.Text = text
	p.skimmer.Skim(&p.chunk)
	p.WriteSkimmed(&p.chunk)
	p.chunk.Text = nil
	return len(text), nil
}

// WriteSkimmed is Write for a caller that has skimmed the text, as the Options ask.
func (p *Parser) WriteSkimmed(c *known.Chunk) {
	p.lines.ReadChunk(c, p.scanner)
	p.lines.Flush()
}

// WriteLine takes one or more lines, each with its newline, and their absolute time if known.
func (p *Parser) WriteLine(text []byte, stamp time.Time) {
	p.scanner.SetStamp(stamp)
	_, _ = p.Write(text)
}

// Wants reports whether a line with that text in it could matter. It lets a caller
// that has only a line's parsed values skip putting the line together again.
func (p *Parser) Wants(text []byte) bool { return p.scanner.Wants(text) }

// Close ends the stream.
func (p *Parser) Close() {
	p.scanner.Close()
	p.assembler.Close()
	p.warnOfRepeatedHour()
	p.lines.Flush()
}

func (p *Parser) block(b *assemble.Result) {
	op := &evidence.Operation{Missing: b.Missing, Printed: b.Origin.Clock, Entry: evidence.Entry{
		File: b.Origin.File, Line: b.Origin.Line, Process: b.Origin.Process, Bytes: b.Bytes,
		Extent: evidence.Extent{First: b.First, Last: b.Last}, Start: p.clock.startOf(&b.Header, b.Origin.Stamp),
	}}
	op.ZoneIsGuess = p.clock.GuessesZone(b.Origin.Stamp)
	if !p.clock.hour.isGuess {
		p.warnOfRepeatedHour()
	} else if p.firstGuess == (unwrap.Position{}) {
		p.firstGuess = b.Origin.Position
	}
	if p.options.KeepText {
		var text strings.Builder
		for i := range b.Pieces {
			text.WriteString(b.Pieces[i].Text)
			text.WriteByte('\n')
		}
		op.Text = text.String()
	}
	op.Tree, op.Key = p.builder.Build(&b.Block, op.Start), xxhash.Sum64String(b.Header.Text)
	op.End = op.Root.End
	p.pass(evidence.Item{Operation: op})
}

func (p *Parser) warnOfRepeatedHour() {
	isInDoubt := p.clock.hour.finish()
	if isInDoubt && p.firstGuess != (unwrap.Position{}) {
		doubt := damageAt(p.firstGuess, "times may be an hour out: the clocks went back, so this time of day came "+
			"twice, and the order of the lines does not tell which it is; save the log with timestamps")
		doubt.Damage.IsDoubt = true
		p.pass(doubt)
	}
	p.firstGuess = unwrap.Position{}
}

// pass hands on an item, with what is known of its whole stream, and gives its spans their resource.
func (p *Parser) pass(item evidence.Item) {
	entry, op := item.Entry(), item.Operation
	entry.Process = p.options.Process.Or(entry.Process)
	entry.Stream, entry.Cluster, entry.Key = p.stream, p.options.Cluster, entry.Key^p.options.CopyScope
	switch {
	case item.Request != nil, item.Traffic != nil && p.options.Quick.WholeLines:
		entry.Resource = p.resources.of(entry.Process, "kube-apiserver", false)
	case op != nil:
		entry.Resource = p.resources.of(entry.Process, cmp.Or(op.Service, "unknown_service"), op.Store != "")
		for span := range (&spans.Trace{Root: op.Root}).All() {
			span.Resource = entry.Resource
		}
	}
	p.found(item)
}
