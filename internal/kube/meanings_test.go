package kube

import (
	"strings"
	"testing"
)

func TestAStepMeansWhatItDidInItsRelease(t *testing.T) {
	old := func(name string) string { return "[9s] [9s] " + name }
	step := func(name string) string { return `---"` + name + `" 9000ms (09:00:09.000)` }
	update := func(goType string) string { return `"GuaranteedUpdate etcd3" type:` + goType + dateOf }
	for _, c := range []struct{ header, step, want string }{
		{handler(v1_13, "Create"), old("About to store object in database"), "admission"},
		{handler(v1_17, "Create"), old("About to store object in database"), "admission"},
		{handler(v1_13, "Update"), old("About to store object in database"), "cpu"},
		{handler(v1_21, "Create"), step("About to store object in database"), "cpu"},
		{handler(v1_13, "Delete"), old("About to delete object from database"), "admission"},
		{handler(v1_17, "Delete"), old("About to delete object from database"), "cpu"},
		{handler(v1_13, "List"), old("Writing http response done (2140 items)"), "response"},
		{handler(v1_21, "Update"), step("About to convert to expected version"), "request-body"},
		{handler(v1_23, "Update"), step("About to convert to expected version"), "request-body"},
		{handler(v1_26, "Update"), step("About to convert to expected version"), "cpu"},
		{handler(v1_23, "Patch"), step("Recorded the audit event"), "request-body"},
		{handler(v1_26, "Patch"), step("Recorded the audit event"), "cpu"},
		{handler(v1_23, "Delete"), step("Decoded delete options"), "request-body"},
		{handler(v1_26, "Get"), step("About to write a response"), "etcd"},
		{handler(v1_26, "Update"), step("Object stored in database"), "unknown"},

		{update("*core.Pod"), step("Transaction prepared"), "admission"},
		{update("*core.Event"), step("Transaction prepared"), "unknown"},
		{update("*v1.Endpoints"), step("Transaction prepared"), "etcd"},
		{update("*core.Pod,audit-id:"), step("Transaction prepared"), "etcd"},
		{update("*core.Pod,audit-id:"), step("Encode finished"), "cpu"},
		{update("*unstructured.Unstructured"), step("decode succeeded"), "unknown"},
		{`"List *api.PodList"` + started, old("Etcd node listed"), "etcd"},
		{`"cacher *core.Pod: List"` + started, old("Filtered 12 items"), "cpu"},

		{`"Reflector WatchList" name:a.go:1` + dateOf, step("Objects streamed"), "api-server"},
		{`"Reflector WatchList" name:storage/cacher.go:/pods` + dateOf, step("Objects streamed"), "etcd"},
		{`"Reflector ListAndWatch" name:a.go:1` + dateOf, step("SyncWith done"), "unknown"},
		{`"Scheduling" namespace:shop,name:web` + dateOf, step("Prioritizing done"), "scheduling"},
	} {
		if got := causesOf(build(t, c.header, c.step).Root); got != c.want+" 9.0" {
			t.Errorf("%s\n%s\nis %s, want %s", c.header, c.step, got, c.want)
		}
	}
}

func TestTheShapeOfABlockDecides(t *testing.T) {
	const (
		update = `["GuaranteedUpdate etcd3" key:/pods/shop/web 9000ms (09:00:00.000)`
		quick  = ` ---"Txn call completed" 90ms (09:00:0`
		list   = `["List(recursive=true) etcd3" key:/pods,limit:`
	)
	for name, c := range map[string]struct {
		lines        []string
		causes, note string
	}{
		"an update with no steps": {
			[]string{handler(v1_26, "Update"), update + "]"}, "unknown 9.0", "admission or etcd"},
		"the same by itself": {
			[]string{`"GuaranteedUpdate etcd3" type:*core.Pod` + dateOf}, "unknown 9.0", "admission or etcd"},
		"the same inside a step that is mostly etcd": {
			[]string{handler(v1_26, "Delete"), update + "]", `---"Object deleted from database" 9000ms (09:00:09.000)`},
			"unknown 9.0", "admission or etcd"},
		"an update that lost to other writers": {
			[]string{handler(v1_26, "Patch"), update, quick + "1.000)", quick + "2.000)", quick + "9.000)]"},
			"conflict 9.0", "other writers"},
		"two tries on a slow etcd": {[]string{
			handler(v1_26, "Patch"), update, ` ---"Txn call completed" 4000ms (09:00:04.000)`,
			` ---"Txn call completed" 5000ms (09:00:09.000)]`,
		}, "etcd 9.0", ""},
		"an update from the cache in 1.38": {[]string{
			handler(v1_29, "Update"), `["cacher.GuaranteedUpdate" key:/pods/shop/web 9000ms (09:00:00.000)`,
			` ---"watchCache locked acquired" 1000ms (09:00:01.000)`,
			` ---"watchCache fresh enough" 2000ms (09:00:03.000)`, ` ---"About to Encode" 6000ms (09:00:09.000)]`,
		}, "admission 6.0, cache 2.0, etcd 1.0", "revision"},
		"a get that waits for the cache's lock": {[]string{
			handler(v1_29, "Get"), `["cacher.Get" key:/pods/shop/web,resource-version:7 9000ms (09:00:00.000)`,
			` ---"watchCache locked acquired" 9000ms (09:00:09.000)]`,
		}, "cache 9.0", ""},
		"a list that may hide its response": {
			[]string{handler(v1_29, "List"), list + "0 9000ms (09:00:00.000)]"},
			"unknown 5.0, etcd 4.0", "or sending the response"},
		"a list in a release that prints its response": {
			[]string{handler(v1_26, "List"), list + "0 9000ms (09:00:00.000)]"}, "etcd 9.0", ""},
		"a page from etcd": {[]string{handler(v1_29, "List"), list + "500 9000ms (09:00:00.000)]"}, "etcd 9.0", ""},
		"a list from the cache that may hide its response": {[]string{
			handler(v1_29, "List"), `["cacher.GetList" type:pods 9000ms (09:00:00.000)`,
			` ---"watchCache fresh enough" 6000ms (09:00:06.000)]`,
		}, "cache 6.0, unknown 3.0", "or sending the response"},
		"a large list": {[]string{
			handler(v1_26, "List"), list + "0 9000ms (09:00:00.000)]",
			`---"Writing http response done" count:900 3000ms (09:00:09.000)`,
		}, "unknown 6.0, response 3.0", "etcd, or decoding"},
		"a list with no steps": {[]string{handler(v1_29, "List")}, "unknown 9.0", "or sending the response"},
		"a list that failed in an old client": {
			[]string{`"Reflector ListAndWatch" name:a.go:1` + started}, "api-server 9.0", "from the API server"},
		"the kubelet measuring a volume": {
			[]string{`"Calculate volume metrics of data for pod shop/web"` + dateOf}, "volume 9.0", "measuring"},
	} {
		root := build(t, c.lines...).Root
		if got, notes := causesOf(root), notesOf(root); got != c.causes || !strings.Contains(notes, c.note) {
			t.Errorf("%s: %s with %q, want %s with %q", name, got, notes, c.causes, c.note)
		}
	}
}

func TestBlocksLikeThoseInBugReports(t *testing.T) {
	type want struct{ name, service, causes, note string }
	const reflector = "Reflector ListAndWatch"
	for file, wants := range map[string][]want{
		"old-create-admission-as-cpu.log": {
			{"Create deployments", APIServer, "admission 2.4", "admission"},
			{"Create jobs", APIServer, "admission 1.9", "admission"},
		},
		"reflector-error-no-cause.log": {
			{reflector, "", "api-server 30.0", ""}, {reflector, "", "api-server 30.0", ""},
		},
		"cacher-reflector-double.log": {
			{"List etcd3", APIServer, "etcd 12.4", ""}, {reflector, APIServer, "etcd 12.4", ""},
			{"List etcd3", APIServer, "etcd 13.5", ""}, {reflector, APIServer, "etcd 13.5", ""},
		},
		"aggregated-service-name.log": {
			{"List crates-waiting", "", "aggregated-api 1.4", ""},
			{"List pods/presses_per_second", "", "aggregated-api 0.8", ""},
		},
		"scheduler-old-steps.log": {
			{"Scheduling", Scheduler, "scheduling 0.4", "Prioritizing: computing predicates"},
			{"Scheduling", Scheduler, "scheduling 0.7", "Selecting host: prioritizing"},
		},
		"self-explaining-blocks.log": {
			{"DeltaFIFO Pop Process", "", "event-handlers 0.4", "slow event handlers blocking the queue; 73 items"},
			{"iptables ChainExists", "", "iptables 3.1", ""}, {"iptables restore", "", "iptables 4.9", ""},
		},
		"list-1.36.log": {
			{"List events", APIServer, "unknown 4.1, etcd 0.5", "or sending the response"},
			{"List events", APIServer, "response 6.6, etcd 0.6", ""},
		},
		"get-1.38.log": {{"Get configmaps", APIServer, "etcd 1.8", "the cache's lock"}},
	} {
		trees := buildFile(t, file)
		if len(trees) != len(wants) {
			t.Fatalf("%s has %d blocks", file, len(trees))
		}
		for i, tree := range trees {
			got := want{tree.Root.Name, tree.Service, causesOf(tree.Root), notesOf(tree.Root)}
			if strings.Contains(got.note, wants[i].note) {
				got.note = wants[i].note
			}
			if got != wants[i] {
				t.Errorf("%s: %q, want %q", file, got, wants[i])
			}
		}
	}
}

func TestEveryMeaningCanBeReached(t *testing.T) {
	for name, candidates := range meanings {
		for _, m := range candidates[:len(candidates)-1] {
			if m.when == nil {
				t.Errorf("%s: %q has no condition, and hides the meanings after it", name, m.words)
			}
		}
	}
}
