package batch

import (
	"context"
	"iter"
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/evidence/known"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/source/input"
)

const (
	// runsAhead is how many runs a parser may be ahead of the engine.
	runsAhead = 2
	// A stream is passed on in runs of this many items. So one that has few, like
	// most logs in a bundle, is read to its end and closed at once.
	runLength = 100
)

// A stream is one log on its way through reading, skimming and parsing,
// each of which has goroutines of its own.
type stream struct {
	set    *input.Set
	files  input.Stream
	number int
	rank   int // by the time of its first item
	// share is how many streams divide the memory for chunks among them.
	share int

	// lines is for each of the files. It may be read once runs is closed.
	lines []int
	// results has one for each file that has been begun. Only parse may use it until runs is closed.
	results []*fileResult

	runs chan run
	next []evidence.Item // of the run being merged
	// hasAudit and hasEtcd say what it has held so far.
	hasAudit, hasEtcd bool
}

// A run is some of a stream's evidence, or why a file could not be read.
type run struct {
	items []evidence.Item
	err   error
}

func (s *stream) parse(ctx context.Context, options engine.Options) {
	options.Process = s.files[0].Process
	defer close(s.runs)
	var items []evidence.Item
	pass := func(err error) {
		send(ctx, s.runs, run{items, err})
		items = make([]evidence.Item, 0, len(items))
	}
	parser := engine.NewParser(s.number, options, func(item evidence.Item) {
		// A file's last line or block may end only once the next file has begun.
		for _, result := range slices.Backward(s.results) {
			if result.Path == item.Entry().File {
				result.gave = true
				break
			}
		}
		items = append(items, item)
		if len(items) == runLength {
			pass(nil)
		}
	})
	for _, file := range s.files {
		parser.NextFile(file.Path)
		result := &fileResult{File: file}
		s.results = append(s.results, result)
		use := func(c *known.Chunk) {
			parser.WriteSkimmed(c)
			// The first text has the program's version. The rest matters only until the file proves to be a log.
			if result.IsEmpty() || !result.isUnderstood() {
				result.Read(c.Text)
			}
		}
		if err := s.split(ctx, file, options.Skimmer(), use); err != nil {
			result.gave = true
			_, _ = parser.Write([]byte("\n")) // or its cut line would run into the next file
			pass(err)
		}
		s.lines = append(s.lines, parser.Lines())
	}
	parser.Close()
	pass(nil)
}

func (s *stream) hasPipe() bool {
	return slices.ContainsFunc(s.files, func(f input.File) bool { return f.IsPipe })
}

// readAgain yields the runs of a stream with no pipe from its beginning, with no samples and no text.
func (s *stream) readAgain(ctx context.Context, options engine.Options) iter.Seq[[]evidence.Item] {
	return func(yield func([]evidence.Item) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		// A set of its own keeps this reading out of the progress.
		again := &stream{set: &input.Set{}, files: s.files, number: s.number, share: s.share,
			runs: make(chan run, runsAhead)}
		options.Samples, options.KeepText = false, false
		go again.parse(ctx, options)
		for {
			if r, ok := receive(ctx, again.runs); !ok || !yield(r.items) {
				return
			}
		}
	}
}

func send[T run | *chunk](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receive[T run | *chunk](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok
}
