package load

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// Lists are one client's lists of one resource that returned all of it at once.
type Lists struct {
	Client    string `json:"client"`
	Operation string `json:"operation"`
	// AllNamespaces is also true of a resource that has no namespaces.
	AllNamespaces bool `json:"all_namespaces"`
	Selects       bool `json:"selector"`

	Requests int          `json:"requests"`
	Held     stats.Length `json:"held_ms"`
	ServedBy Server       `json:"served_by"`
}

// A Server is what served some lists, as far as the logs tell.
type Server string

// The servers. A list with no resourceVersion is etcd's up to 1.30 and mostly the
// cache's from 1.31, so only its block can say.
const (
	Cache       Server = "cache"
	Etcd        Server = "etcd"
	CacheOrEtcd Server = "cache-or-etcd"
)

type listKey struct {
	client, operation      string
	allNamespaces, selects bool
	asksForCache           bool
}

type listTally struct {
	requests int
	held     stats.Length
}

// servers says what the blocks of a client's slow lists have shown.
type servers struct{ cache, etcd bool }

func listOf(shape *evidence.Shape) listKey {
	return listKey{
		client: short(shape.Client), operation: short(shape.Operation),
		allNamespaces: shape.Namespace == "", selects: shape.Selects, asksForCache: shape.ServedBy == evidence.Cache,
	}
}

// AddTrace learns from the block of a slow list what served it, if the filter chose it.
func (c *Collector) AddTrace(t *spans.Trace, chosen bool) {
	if !chosen || kube.HandlerName(t.Root) != "List" {
		return
	}
	// A page, or a list at a given version, says nothing about the others.
	query, _ := url.ParseQuery(t.Root.Attribute(spans.KeyQuery).AsString())
	if query.Get("resourceVersion") != "" || cmp.Or(query.Get("limit"), "0") != "0" {
		return
	}
	var shown servers
	for s := range t.All() {
		switch s.Name {
		case "cacher list", "cacher.GetList":
			shown.cache = true
		case "List etcd3", "List(recursive=true) etcd3":
			shown.etcd = true
		}
	}
	if shown == (servers{}) {
		return
	}
	// The cache asks etcd for its revision with a list of one key.
	shown.etcd = !shown.cache
	row := c.servers.row(listKey{client: short(kube.ClientOf(t.Root)), operation: short(t.Root.Name)}, maxRows)
	row.cache, row.etcd = row.cache || shown.cache, row.etcd || shown.etcd
}

func (c *Collector) serverOf(key listKey) Server {
	switch shown := c.servers[listKey{client: key.client, operation: key.operation}]; {
	case key.asksForCache:
		return Cache
	case shown == nil || shown.cache == shown.etcd || key == listKey{}:
		return CacheOrEtcd
	case shown.cache:
		return Cache
	}
	return Etcd
}

// listsOf puts first the lists that held the server longest.
func (c *Collector) listsOf(t *tally) []Lists {
	lists := []Lists{}
	for key, row := range t.lists {
		if row.requests > 0 {
			lists = append(lists, Lists{
				Client: cmp.Or(key.client, stats.None), Operation: cmp.Or(key.operation, stats.Others),
				AllNamespaces: key.allNamespaces, Selects: key.selects,
				Requests: row.requests, Held: row.held, ServedBy: c.serverOf(key),
			})
		}
	}
	slices.SortFunc(lists, func(a, b Lists) int {
		return cmp.Or(cmp.Compare(b.Held, a.Held), cmp.Compare(b.Requests, a.Requests),
			cmp.Compare(a.Client, b.Client), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.ServedBy, b.ServedBy),
			trueFirst(a.AllNamespaces, b.AllNamespaces), trueFirst(b.Selects, a.Selects))
	})
	return lists
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
