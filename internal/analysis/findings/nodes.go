package findings

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// nameNodes gives each log its node: the one that its pod or host names, or else
// the part of its path that tells it from the logs of its kind on other nodes.
func (ls *logs) nameNodes() {
	if !ls.changed {
		return
	}
	ls.changed = false
	known := map[string]bool{}
	for _, l := range ls.all {
		l.node = l.process.NodeName()
		known[l.node] = true
	}
	for _, l := range ls.all {
		if l.node == "" {
			l.node = cmp.Or(l.folderNamed(known), ls.distinctPart(l))
			known[l.node] = true
		}
	}
	for _, l := range ls.all {
		if l.node == "" {
			l.node = l.folderNamed(known)
		}
		if first := ls.ofMember(l.member); first != nil {
			l.node = first.node
		}
	}
}

// folderNamed returns a folder in the log's path that has a node's name, or "".
func (l *log) folderNamed(nodes map[string]bool) string {
	for _, folder := range slices.Backward(strings.Split(path.Dir(l.file), "/")) {
		if folder != "" && nodes[folder] {
			return folder
		}
	}
	return ""
}

// distinctPart returns the last part of a log's path that is needed to tell it from others of its kind.
func (ls *logs) distinctPart(l *log) string {
	parts, deepest := strings.Split(l.file, "/"), -1
	for _, other := range ls.all {
		if other.file == l.file || !l.isPeerOf(other) {
			continue
		}
		others, i := strings.Split(other.file, "/"), 0
		for i < min(len(parts), len(others))-1 && parts[i] == others[i] {
			i++
		}
		deepest = max(deepest, i)
	}
	switch deepest {
	case -1:
		return ""
	case len(parts) - 1:
		name, _, _ := strings.Cut(parts[deepest], ".log")
		return name
	}
	return parts[deepest]
}

// isPeerOf reports whether two logs are of the same component on different nodes.
// Logs of all requests that follow each other in time are one server's.
func (l *log) isPeerOf(other *log) bool {
	if l.member != "" && l.member == other.member {
		return false
	}
	common := l.holds & other.holds
	if common&everyRequest != 0 {
		both := interval{max(l.timed.from, other.timed.from), min(l.timed.to, other.timed.to)}
		if both.length() < min(l.timed.length(), other.timed.length())/2 {
			return false
		}
	}
	return common&(serverLines|auditEvents|etcdLines) != 0
}

// onSameNode reports whether two logs are from one node, as far as can be told.
func (ls *logs) onSameNode(a, b *log) bool {
	switch {
	case a == b || a.node != "" && a.node == b.node:
		return true
	case a.process.NodeName() != "" && b.process.NodeName() != "":
		return false
	case path.Dir(a.file) == path.Dir(b.file):
		return !a.isPeerOf(b)
	case a.node != "" && b.node != "":
		return false
	}
	// On a node, the audit log has a folder of its own, and names no pod.
	return a.process.NodeName() != "" || b.process.NodeName() != "" || ls.areJoined
}

// ofMember returns the first log of the etcd member with an id, or nil.
func (ls *logs) ofMember(id string) *log {
	if i := slices.IndexFunc(ls.all, func(l *log) bool { return l.member == id }); i >= 0 && id != "" {
		return ls.all[i]
	}
	return nil
}

// ofMembers returns the logs of those members whose logs were given.
func (ls *logs) ofMembers(ids []string) (found []*log) {
	for _, id := range ids {
		if l := ls.ofMember(id); l != nil {
			found = append(found, l)
		}
	}
	return found
}

// etcdBeside returns the logs of etcd that are from the node of another log.
func (ls *logs) etcdBeside(server *log) (members []*log) {
	for _, l := range ls.all {
		if l.holds&etcdLines != 0 && ls.onSameNode(l, server) {
			members = append(members, l)
		}
	}
	return members
}

// logsOf returns the logs that some events are in.
func logsOf(es events) (all []*log) {
	for _, e := range es {
		if !slices.Contains(all, e.log) {
			all = append(all, e.log)
		}
	}
	return all
}

// byServer keeps waits together unless the logs are of several servers.
func (w *window) byServer(ws waits) []waits {
	if len(w.logs.nodesWith(everyRequest|blocks)) < 2 && len(ws) > 0 {
		return []waits{ws}
	}
	return groupBy(ws, func(x *wait) string { return x.log.node })
}

// isAloneAmongPeers reports whether nearly all the slow requests of a time were on one
// server, while another served enough requests to have shown the same trouble.
func (w *window) isAloneAmongPeers(own waits) bool {
	during, server := own.extent(), own[0].log
	byPeers := w.countTraffic(during, func(t *traffic) int {
		if w.logs.onSameNode(t.log, server) {
			return 0
		}
		return t.requests
	})
	if byPeers < manyWaits {
		return false
	}
	all := w.during(during).where((*wait).isSlowRequest)
	onServer := all.count(func(x *wait) bool { return w.logs.onSameNode(x.log, server) })
	return isNearlyAll(onServer, len(all)) && byPeers >= onServer
}

// nodeIfAlone returns the one server that some waits were on, if its peers were well.
func (w *window) nodeIfAlone(ws waits) []*log {
	own := w.byServer(ws.where((*wait).isRequest))
	if len(own) == 0 || len(own[0]) < fewestWaits || !w.isAloneAmongPeers(own[0]) {
		return nil
	}
	return []*log{own[0][0].log}
}
