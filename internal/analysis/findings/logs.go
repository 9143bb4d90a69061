package findings

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
)

// A log is the lines of one process, or of one file if nothing names the process.
type log struct {
	file    string
	process source.Process
	holds   content
	// isGuess says that only the log's name tells what it holds.
	isGuess bool
	// seen is the time that its lines cover, and timed the time in which it has every request.
	seen, timed interval
	// node is set by [logs.nameNodes]. It is empty if nothing tells this log's node from others.
	node string
	// member is the id of the etcd member that wrote it, if a line gives that.
	member string
	life   serverLife
}

// content says what a log holds.
type content uint8

const (
	serverLines content = 1 << iota
	auditEvents
	etcdLines // or kine's
	blocks
	everyRequest // as an audit log has, or "HTTP" lines
)

// never is a time that meets no other, and that a union replaces.
var never = interval{allTime.to, allTime.from}

// logs knows which logs cover which node and time.
type logs struct {
	all     []*log
	byKey   map[logKey]*log
	changed bool // since the nodes were named
	// Most lines are of the same log as the one before, which then costs no hashing.
	last    *log
	lastKey logKey
	// areJoined says that a block and an audit event were of one request.
	areJoined bool
	// provider runs the control plane, if the cluster is a managed one.
	provider *provider

	// linesIn is for each file that has ended, and lines their sum. knownLines counts requests and events.
	linesIn           map[string]int
	lines, knownLines int
}

type logKey struct {
	file    string
	process source.Process
}

func keyOf(file string, process source.Process) logKey {
	file, process.FirstFile = cmp.Or(process.FirstFile, file), "" // all exports of one server are one log
	if cmp.Or(process.Pod, process.Instance, process.Host) != "" {
		file = "" // its rotated files are one log
	}
	return logKey{file, process}
}

// mostLogs bounds the memory. Further logs count as the last one.
const mostLogs = 1000

func (ls *logs) get(file string, process source.Process, holds content, during interval) *log {
	key, l := keyOf(file, process), ls.last
	if l == nil || key != ls.lastKey {
		l = ls.byKey[key]
	}
	switch {
	case l != nil:
	case len(ls.all) == mostLogs:
		l = ls.all[mostLogs-1]
	default:
		if ls.byKey == nil {
			ls.byKey = map[logKey]*log{}
		}
		l = &log{file: filepath.ToSlash(cmp.Or(key.file, file)), process: process, seen: never, timed: never}
		ls.byKey[key], ls.all, ls.changed = l, append(ls.all, l), true
	}
	ls.last, ls.lastKey = l, key
	if l.isGuess && holds != 0 {
		l.holds, l.isGuess = 0, false
	}
	ls.changed = ls.changed || l.holds&holds != holds
	l.holds, l.seen = l.holds|holds, l.seen.union(during)
	return l
}

// addGiven goes by the name, which is all that an empty log has.
func (ls *logs) addGiven(file string, process source.Process, name string) {
	switch {
	case strings.HasPrefix(name, "etcd") || strings.HasPrefix(name, "kine"):
		ls.get(file, process, etcdLines, never).isGuess = true
	case strings.HasPrefix(name, "kube-apiserver") && !strings.Contains(name, "audit"):
		ls.get(file, process, serverLines, never).isGuess = true
	}
}

func (ls *logs) ofRequest(f *request.Facts) *log {
	var holds content
	switch {
	case f.Origin == request.DatabaseCall:
		holds = etcdLines
	case f.Origin == request.FromClient && f.HasBlock:
		holds = serverLines | blocks
		ls.areJoined = ls.areJoined || f.User != "" // only an audit event names the user
	}
	ls.knownLines++
	return ls.get(f.File, *f.Process, holds, between(f.Start, f.End))
}

func (ls *logs) ofEvent(e *evidence.Event) *log {
	var holds content
	switch {
	case e.Reporter == evidence.Etcd || e.Reporter == evidence.Kine:
		holds = etcdLines
	case e.Reporter == evidence.APIServer && e.Kind != evidence.ServerStarted: // any component prints that
		holds = serverLines
	}
	ls.knownLines++
	ls.noteVersion(e)
	l := ls.get(e.File, e.Process, holds, between(e.End, e.End))
	l.life.note(e)
	if l.member == "" && e.Member != "" {
		l.member, ls.changed = e.Member, true
	}
	return l
}

func (ls *logs) ofTraffic(t *evidence.Traffic) *log {
	holds := everyRequest | serverLines
	if t.Log == evidence.AuditLog {
		holds = everyRequest | auditEvents
	}
	during := between(t.Start, t.Start).union(between(t.End, t.End))
	l := ls.get(t.File, t.Process, holds, during)
	l.timed = l.timed.union(during)
	ls.knownLines += len(t.Samples)
	return l
}

func (ls *logs) endFile(file string, lines int) {
	if ls.linesIn == nil {
		ls.linesIn = map[string]int{}
	}
	ls.linesIn[file], ls.lines = lines, ls.lines+lines
}

// longestExcerpt is about the most lines that someone picks out of a log, to paste into a message.
const longestExcerpt = 100

// areExcerpt reports whether all the logs together are a short paste. Someone chose
// those lines, so they are the incident, and what they lack proves nothing.
func (ls *logs) areExcerpt() bool {
	return ls.lines > 0 && max(ls.lines, ls.knownLines) <= longestExcerpt
}

// have reports whether any log holds some content.
func (ls *logs) have(c content) bool {
	return slices.ContainsFunc(ls.all, func(l *log) bool { return l.holds&c != 0 })
}

// nodesWith returns the distinct nodes whose logs hold some content, in the order of the logs.
func (ls *logs) nodesWith(c content) (nodes []string) {
	for _, l := range ls.all {
		if l.holds&c != 0 && l.node != "" && !slices.Contains(nodes, l.node) {
			nodes = append(nodes, l.node)
		}
	}
	return nodes
}

// name is the log's pod or host, or else its file.
func (l *log) name() string { return cmp.Or(l.process.Pod, l.process.Instance, l.process.Host, l.file) }

// namesOn returns the name of one log that holds some content, for each of the nodes.
func (ls *logs) namesOn(nodes []string, c content) (names []string) {
	for _, node := range nodes {
		i := slices.IndexFunc(ls.all, func(l *log) bool { return l.node == node && l.holds&c != 0 })
		if i >= 0 {
			names = append(names, ls.all[i].name())
		}
	}
	return names
}
