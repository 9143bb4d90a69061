package kube

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/spans"
)

// The first lines of each generation, for a name, a path and a time of 9s from 09:00:00.
const (
	started = ` (started: 2019-03-10 09:00:00 +0000 UTC) (total time: 9s):`
	dateOf  = ` (10-Mar-2026 09:00:00.000) (total time: 9000ms):`

	v1_13 = `"%s %s"` + started
	v1_17 = `"%s" url:%s,user-agent:b,client:192.0.2.1` + started
	v1_21 = `"%s" url:%s,user-agent:b,client:192.0.2.1` + dateOf
	v1_23 = `"%s" url:%s,user-agent:b,audit-id:a,client:192.0.2.1,accept:*/*,protocol:HTTP/2.0` + dateOf
	v1_26 = `"%s" accept:*/*,audit-id:a,client:192.0.2.1,url:%s,user-agent:b,verb:PUT` + dateOf
	v1_29 = `"%s" accept:*/*,audit-id:a,client:192.0.2.1,api-version:v1,url:%s,user-agent:b,verb:PUT` + dateOf

	aPod = "/api/v1/namespaces/shop/pods/web"
)

func handler(generation, name string) string { return fmt.Sprintf(generation, name, aPod) }

// build makes the spans of a block of 9s, from its lines without their markers and END.
func build(t *testing.T, lines ...string) Tree {
	t.Helper()
	var pieces []block.Piece
	for _, line := range append(lines, "[9s] [9s] END") {
		pieces = append(pieces, block.Parse("Trace[7]: "+line))
	}
	return buildPieces(t, pieces)
}

func buildPieces(t *testing.T, pieces []block.Piece) Tree {
	t.Helper()
	var b block.Block
	err := b.Build(pieces)
	if err != nil || b.Missing != "" {
		t.Fatal(err, b.Missing)
	}
	return new(Builder).Build(&b, b.Header.Start)
}

// buildFile makes the spans of each block in a plain log under testdata/failing.
func buildFile(t *testing.T, name string) (trees []Tree) {
	t.Helper()
	log, err := os.ReadFile("../../testdata/failing/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var blocks [][]block.Piece
	for line := range strings.Lines(string(log)) {
		piece := block.Parse(strings.TrimSpace(line[block.Index(line):]))
		if piece.Kind == block.Header {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], piece)
	}
	for _, pieces := range blocks {
		trees = append(trees, buildPieces(t, pieces))
	}
	return trees
}

// causesOf spells the causes with 1% of the time or more, largest first.
func causesOf(root *spans.Span) string {
	t := &spans.Trace{Root: root}
	Finish(t, Shares(root))
	var words []string
	for _, share := range t.Causes {
		if share.Duration >= root.Duration()/100 {
			words = append(words, fmt.Sprintf("%s %.1f", share.Cause, share.Duration.Seconds()))
		}
	}
	return strings.Join(words, ", ")
}

// notesOf returns every note that a view could show.
func notesOf(root *spans.Span) string {
	notes := ExplainRoot(root)
	for span, parent := range (&spans.Trace{Root: root}).All() {
		if parent == nil {
			continue
		}
		if words, misleading := Explain(span, parent); misleading {
			notes += fmt.Sprintf("\n%s: %s", span.Name, words)
		}
	}
	return notes
}
