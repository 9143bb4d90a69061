package kube

import "github.com/klog2otel/klog2otel/spans"

// The steps of k8s.io/apiserver/pkg/endpoints/handlers. Many are named for what
// comes next, and all are timed for what came before.
var handlerMeanings = []meaning{
	{names{"limitedReadBody succeeded", "limitedReadBody done", "limitedReadBody failed"},
		spans.RequestBody, "receiving the request's body", misleads, nil},
	// Reading the body has had a step of its own since 1.25, and in Delete since 1.26.
	{names{"About to convert to expected version", "Decoded delete options"},
		spans.RequestBody, "receiving the request's body", misleads, upTo(withAuditID)},
	{names{"Recorded the audit event"},
		spans.RequestBody, "receiving the request's body", misleads, both(inHandler("Patch"), upTo(withAuditID))},
	{names{
		"About to convert to expected version", "Decoded delete options", "Recorded the audit event",
		"About to Get from storage", "About to process Get options", "About to List from storage",
	}, spans.CPU, "parsing options", misleads, nil},
	{names{"Conversion done"}, spans.CPU, "decoding the body", 0, nil},

	// Admission once ran in the handler, before these steps, and later moved into the storage call.
	{names{"About to store object in database"},
		spans.Admission, "mutating admission, not storing", misleads, both(inHandler("Create"), upTo(zoned))},
	{names{"About to store object in database"}, spans.Admission, "admission, not storing", misleads, upTo(numberless)},
	{names{"About to store object in database"},
		spans.CPU, "copying and checking the object, not storing it", misleads, nil},
	{names{"About do delete object from database", "About to delete object from database"},
		spans.Admission, "admission, not deleting", misleads, upTo(urlInName)},
	{names{"About to delete object from database"}, spans.CPU, "checking options", misleads, nil},

	{names{"Listing from storage done", "About to write a response"},
		spans.Aggregated, "the aggregated API server getting its data", misleads, inAggregatedServer},
	{names{
		"Write to database call succeeded", "Write to database call finished", "Write to database call failed",
		"Object stored in database",
	}, "", "admission, validation or etcd", misleads, nil},
	{names{"About to apply patch"},
		"", "reading the current object, or the try before", misleads | byShape, besideUpdate},
	{names{"About to apply patch"}, spans.Etcd, "reading the current object", misleads | byShape, nil},
	{names{"About to check admission control"}, spans.CPU, "checking options", misleads, inHandler("Delete")},
	{names{"About to check admission control"}, spans.CPU, "applying the patch, not admission", misleads, nil},
	{names{"Object deleted from database"}, spans.Etcd, "reading and deleting in etcd", 0, nil},
	{names{"Listing from storage done"}, "", "the list, from etcd or the watch cache", misleads, nil},

	{names{"About to write a response"}, "", "finding the pod and its node", misleads, under("Get pods/log")},
	{names{"About to write a response"}, spans.Etcd, "the read from etcd", misleads, inHandler("Get")},
	{names{"About to write a response"}, spans.Etcd, "listing and deleting each item", misleads, inHandler("Delete")},
	{names{"About to write a response"}, spans.CPU, "next to nothing", 0, nil},
	{names{"Self-link added", "Self-linking done"}, spans.CPU, "setting self-links", 0, nil},
	{names{"Processing rows", "Serializing response as type "}, spans.CPU, "making a table", misleads, nil},
	{names{"Writing http response done", "Writing http response done ("},
		spans.Response, "encoding and sending the response", 0, nil},
	{names{"Transformed response object"}, spans.Response, "encoding and sending the response", misleads, nil},
}

var updates = names{"GuaranteedUpdate etcd3", "cacher.GuaranteedUpdate"}

// The operations and steps of k8s.io/apiserver/pkg/storage/etcd3, and of what it calls.
var storageMeanings = []meaning{
	{updates, spans.Conflict, "trying again after other writers won",
		call | part | byShape | misleads, keepsConflicting},
	// An update that fails, or changes nothing, returns without a step.
	{updates, spans.Unknown, "admission or etcd", call | part | byShape, both(mostlyWithoutSteps, besideWebhook)},
	{updates, spans.Unknown, "admission or etcd: no step says which",
		call | part | byShape | misleads, mostlyWithoutSteps},
	{updates, spans.Etcd, "an update in etcd, with admission inside it", call | part | byShape, nil},
	{names{"Create etcd3"}, spans.Etcd, "a create in etcd", call | part, nil},
	{names{"Get etcd3", "GetToList etcd3", "List(recursive=false) etcd3"},
		spans.Etcd, "a read from etcd", call | part | read, nil},
	{names{"List(recursive=true) etcd3"},
		spans.Unknown, "etcd, or decoding a large list", call | part | read | byShape | misleads, isLargeList},
	{names{"List etcd3", "List(recursive=true) etcd3"},
		spans.Etcd, "a list from etcd, with decoding", call | part | read | byShape, nil},

	{names{"initial value restored"},
		spans.Cache, "reading the current object from the watch cache", misleads, under("cacher.GuaranteedUpdate")},
	{names{"initial value restored"}, spans.Etcd, "reading the current object from etcd", misleads, nil},
	{names{"About to Encode"}, spans.Etcd, "reading the current object again", misleads, both(inUpdate, ofMasterLease)},
	{names{"About to Encode"}, spans.Admission, "admission and validation, not encoding", misleads, inUpdate},
	{names{"About to Encode"}, spans.CPU, "checks", 0, nil},
	{names{"Encode succeeded", "Encode finished"},
		spans.Unknown, "encoding, or a conversion webhook", misleads, ofCustomResource},
	{names{"Encode succeeded", "Encode finished"}, spans.CPU, "encoding", 0, nil},
	{names{"Encode failed"}, spans.Unknown, "encoding, or a conversion webhook", misleads | closes, ofCustomResource},
	{names{"Encode failed"}, spans.CPU, "encoding", closes, nil},
	{names{"TransformToStorage succeeded", "TransformToStorage finished"},
		spans.Etcd, "getting a lease from etcd", misleads, both(under("Create etcd3"), ofEvent)},
	{names{"TransformToStorage succeeded", "TransformToStorage finished"},
		spans.Encryption, "encryption at rest", misleads, nil},
	{names{"TransformToStorage failed"}, spans.Encryption, "encryption at rest", misleads | closes, nil},

	// Up to 1.24 this step covers all that precedes the transaction.
	{names{"Transaction prepared"}, spans.Etcd, "getting a lease from etcd", misleads, ofMasterLease},
	{names{"Transaction prepared"},
		spans.Unknown, "admission, or getting a lease from etcd", misleads, both(upTo(dated), ofEvent)},
	{names{"Transaction prepared"}, spans.Admission, "admission, validation and encoding", misleads, upTo(dated)},
	{names{"Transaction prepared"}, spans.Etcd, "getting a lease from etcd", misleads, nil},

	{names{"Txn call completed", "Txn call finished", "Transaction committed"},
		spans.Conflict, "one of many quick transactions", closes | byShape, isOneOfManyTries},
	{names{"Txn call completed", "Txn call finished", "Transaction committed", "Txn call succeeded", "Txn call failed"},
		spans.Etcd, "the etcd transaction", closes | byShape, nil},
	{names{"Retry value restored"}, spans.Conflict, "decoding the value that won a conflict", misleads, nil},
	{names{"Get call succeeded", "Get call failed"}, spans.Etcd, "the read from etcd", closes, nil},
	{names{"TransformFromStorage succeeded", "TransformFromStorage failed"},
		spans.Encryption, "decryption", misleads | closes, nil},
	{decodings, spans.Unknown, "decoding, or a conversion webhook", misleads | closes, ofCustomResource},
	{decodings, spans.CPU, "decoding", closes, nil},

	{names{"TransformToStorage with envelopeTransformer"}, spans.Encryption, "encryption with a KMS", part, nil},
	{names{"TransformFromStorage with envelopeTransformer"}, spans.Encryption, "decryption with a KMS", part, nil},

	// The store for etcd 2, up to 1.12.
	{names{"etcdHelper::Create *", "GetToList *", "List *"}, spans.Etcd, "a call to etcd 2", call | part, nil},
	{names{"Object created", "Etcd node read", "Etcd node listed"}, spans.Etcd, "the call to etcd", 0, nil},
	{names{"decodeNodeList *"}, spans.CPU, "decoding", part, nil},
	{names{"Object encoded", "Object decoded", "Node list decoded"}, spans.CPU, "encoding or decoding", 0, nil},
}

var decodings = names{"Decode succeeded", "Decode failed", "decode succeeded", "decode finished", "decode failed"}

// The operations and steps of k8s.io/apiserver/pkg/storage/cacher.
var cacheMeanings = []meaning{
	{names{"cacher.Get"}, spans.Cache, "a read from the watch cache", part | byShape, hasCacheSteps},
	{names{"cacher.Get"},
		spans.Etcd, "a read that the cache passed on to etcd", misleads | part | byShape, withoutVersion},
	{names{"cacher.Get"}, spans.Cache, "a read from the watch cache", part, nil},
	{names{"cacher.GetList", "cacher list"}, spans.Cache, "a list from the watch cache", part, nil},
	{names{"cacher.getKeys"}, spans.Cache, "listing the watch cache's keys", part, nil},
	{names{"cacher.Watch"}, spans.Cache, "starting a watch", part, nil},

	{names{"Ready", "About to fetch object from cache"}, spans.Cache, "waiting for the cache to start", misleads, nil},
	{names{"getCurrentRV success", "GetCurrentResourceVersion succeed"},
		spans.Etcd, "asking etcd for its revision", misleads, nil},
	// From 1.38. A list's request for the revision has its own step or operation.
	{names{"watchCache locked acquired"},
		spans.Etcd, "asking etcd for its revision, and then the cache's lock", misleads, inConsistentRead},
	{names{"watchCache locked acquired"}, spans.Cache, "waiting for the cache's lock", 0, nil},
	{names{"watchCache fresh enough"}, spans.Cache, "waiting for the cache to catch up", misleads, nil},
	{names{"Listed items from cache", "Listed ", "Got from cache"}, spans.Cache, "collecting the items", 0, nil},
	{names{"Resized result"}, spans.CPU, "matching selectors", misleads, nil},
	{names{"Filtered items", "Filtered "}, spans.CPU, "copying the results", closes, nil},
}

var webhookMeanings = []meaning{
	{names{"Call mutating webhook"}, spans.Webhook, "a mutating admission webhook", call | part, nil},
	{names{"Call validating webhook"}, spans.Webhook, "a validating admission webhook", call | part | parallel, nil},
	{names{"Call conversion webhook"}, spans.Webhook, "a custom resource's conversion webhook", call | part, nil},
	{names{"Call Audit Events webhook"}, spans.Webhook, "sending audit events", call, nil},
	{names{"Request completed"}, spans.Webhook, "the round trip to the webhook", closes, nil},
	{names{"Patch applied"}, spans.CPU, "applying the webhook's patch", closes, nil},
	{names{"Proxy via "}, "", "opening a tunnel through the egress proxy, such as Konnectivity", misleads, nil},
}

var responseMeanings = []meaning{
	{names{"SerializeObject"}, spans.Response, "encoding and sending the response", misleads | part, nil},
	{names{"WatchServer.HandleHTTP"}, spans.Response, "streaming a watch", part, nil},
	{names{"About to start writing response"}, spans.CPU, "encoding the response", misleads, nil},
	{names{"Write call succeeded", "Write call finished"},
		spans.Response, "compressing and sending the response", 0, nil},
	{names{"Write call failed"}, spans.Response, "compressing and sending the response", closes, nil},
	{names{"Writing initial events done"}, spans.Response, "sending a watch's initial objects", 0, nil},
}
