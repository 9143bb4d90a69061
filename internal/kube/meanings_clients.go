package kube

import "github.com/klog2otel/klog2otel/spans"

// The blocks of k8s.io/client-go/tools/cache, which every controller prints. The
// API server fills its watch cache with the same code, from etcd.
var clientMeanings = []meaning{
	{names{"Reflector ListAndWatch", "Reflector WatchList", "Objects listed", "Objects streamed"},
		spans.Etcd, "filling the watch cache from etcd", misleads, fillsCache},
	// Old releases print no step for a list that fails.
	{names{"Reflector ListAndWatch", "Reflector WatchList"},
		spans.APIServer, "waiting for a list from the API server", misleads, nil},
	{names{"Objects listed", "Objects streamed"}, spans.APIServer, "the list from the API server", 0, nil},
	{names{"Resource version extracted", "Objects extracted", "Resource version updated"},
		spans.CPU, "unpacking the list", 0, nil},
	{names{"SyncWith done"}, spans.Cache, "replacing the watch cache's objects", misleads, fillsCache},
	{names{"SyncWith done"},
		spans.Unknown, "storing the objects, or waiting for event handlers that hold the queue", misleads, nil},

	{names{"DeltaFIFO Pop Process", "RealFIFO Pop Process", "RealFIFO PopBatch Process", "processorListener handler"},
		spans.EventHandlers, "an informer's event handlers", misleads, nil},
	{names{"ThreadSafeMap Transaction Process"}, spans.CPU, "storing and indexing a batch of objects", misleads, nil},
}

var schedulerMeanings = []meaning{
	{names{"Scheduling"}, spans.Scheduling, "choosing a node", 0, nil},

	// Old releases name each step for the phase that starts there.
	{names{"Computing predicates"}, spans.Scheduling, "listing the nodes, before the predicates", misleads, nil},
	{names{"Prioritizing"}, spans.Scheduling, "computing predicates, not prioritizing", misleads, nil},
	{names{"Selecting host"}, spans.Scheduling, "prioritizing the nodes, not selecting one", misleads, nil},

	{names{"Computing predicates done"}, spans.Scheduling, "filtering the nodes, with plugins and extenders", 0, nil},
	{names{"Prioritizing done"}, spans.Scheduling, "scoring the nodes, with plugins and extenders", 0, nil},
}

// The blocks of kube-proxy and the kubelet.
var nodeMeanings = []meaning{
	{names{"iptables restore", "iptables save", "iptables ChainExists"},
		spans.IPTables, "running iptables, or waiting for its lock", misleads, nil},
	{names{"Locks grabbed"}, spans.IPTables, "waiting for the iptables lock", misleads, nil},
	{names{volumeMetrics}, spans.Volume, "measuring a volume, on disk or through its CSI driver", misleads, nil},
}
