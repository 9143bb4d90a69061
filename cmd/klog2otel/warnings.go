package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/render/term"
)

// warnings keeps the first place of each cause in each file, and counts the rest.
type warnings struct {
	count  int
	groups []warningGroup
}

type warningGroup struct {
	engine.Warning
	count int
}

const maxWarningGroups = 20

func (ws *warnings) add(w engine.Warning) {
	ws.count++
	if i := slices.IndexFunc(ws.groups, func(g warningGroup) bool { return g.File == w.File && g.Cause == w.Cause }); i >= 0 {
		ws.groups[i].count++
		ws.groups[i].Line = min(ws.groups[i].Line, w.Line)
	} else if len(ws.groups) < maxWarningGroups {
		ws.groups = append(ws.groups, warningGroup{w, 1})
	}
}

func (ws *warnings) print(w io.Writer) {
	untold := ws.count
	for _, g := range ws.groups {
		place := term.Safe(g.File)
		if g.Line > 0 { // or else the warning is about the whole file
			place += fmt.Sprint(":", g.Line)
		}
		fmt.Fprintf(w, "warning: %s: %s", place, g.Cause)
		if g.count > 1 {
			fmt.Fprintf(w, " (and %d more like it in this file)", g.count-1)
		}
		fmt.Fprintln(w)
		untold -= g.count
	}
	if untold > 0 {
		fmt.Fprintf(w, "warning: and %d more\n", untold)
	}
}
