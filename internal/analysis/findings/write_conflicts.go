package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// WriteConflicts is an object that several writers fought over.
const WriteConflicts Kind = "write-conflicts"

var writeConflicts = rule{
	kind: WriteConflicts, describe: describeConflicts,
	find: func(w *window) []candidate { return append(findRetriedWrites(w), findRefusedWrites(w)...) },
	doc: Doc{
		Means: "Several writers fought over one object. An update that loses the race gets 409, and a patch is " +
			"tried again inside the server.",
		ToldBy: "Writes to one object pile up while writes to others are quick, or many of them get 409.",
		Confirm: "`kubectl get --watch` on the object shows how often it changes, and its `managedFields` show who " +
			"writes.",
		Cure: "Let one worker write the object, batch the changes, or spread them over several objects.",
	},
}

// lostRace is the kind of event for a write that got 409. Its subject is the object.
const lostRace evidence.Kind = "conflict"

const (
	// fewestRetriedWrites, with rivalWrites at once on average, can be a fight.
	fewestRetriedWrites, rivalWrites = 6, 2
	// pileOfWrites at once are needed where no block shows the retries.
	pileOfWrites = 6
	// heldUpWrite is the time in its handler from which a write to another object was not quick.
	heldUpWrite = 400 * time.Millisecond
)

// findRetriedWrites also works with no block to show the retries. The sign is then that
// writes to one object pile up and take very different times, while writes to others
// are quick. Behind a stalled etcd any busy object piles up, but it is one among many.
func findRetriedWrites(w *window) (found []candidate) {
	mayBeRetries := waitingFor(spans.Conflict, spans.Unknown)
	writes := w.waits.where(func(x *wait) bool {
		return x.traits.changesObject && (mayBeRetries(x) || x.timeInHandler() < x.length()) && !x.WebhookFailedOpen
	})
	for _, ofObject := range groupBy(writes, objectOf) {
		for _, run := range ofObject.runs() {
			retried := run.where(mayBeRetries)
			if len(retried) < fewestRetriedWrites || retried.atOnce() < rivalWrites {
				continue
			}
			others := w.during(run.times()...).where(func(x *wait) bool { return objectOf(x) != objectOf(run[0]) })
			othersHeldUp := others.count(func(x *wait) bool { return x.isWrite() && x.timeInHandler() > heldUpWrite })
			isAlone := othersHeldUp < len(retried)/4
			isPile := retried.atOnce() >= pileOfWrites && (isAlone || w.surgedOnOneObject(run, others))
			areUneven := 2*retried.longest() >= 3*retried.typical()

			c := candidate{culprit: objectOf(run[0]).name(), waits: run}
			switch {
			case retried.mostly(waitingFor(spans.Conflict)) && (isAlone || isPile):
				c.certainty = Shown
			case isPile && areUneven:
				c.certainty = Likely
			default:
				continue
			}
			c.detail = words.Textf("About %.0f writes from %s were waiting for it at once",
				run.atOnce(), names(namesOf(run, (*wait).client)))
			found = append(found, c)
		}
	}
	return found
}

type object struct{ group, resource, namespace, objectName string }

func objectOf(w *wait) object {
	return object{w.Target.Group, w.Target.Resource, w.Target.Namespace, w.Target.Name}
}

func (o object) name() string { return kube.ObjectName(o.resource, o.namespace, o.objectName) }

// surgedOnOneObject reports whether a writer's rate rose, and not as in a flood, which is on many objects.
func (w *window) surgedOnOneObject(writes, others waits) bool {
	writer := writes[0].sender()
	elsewhere := others.count(func(x *wait) bool { return x.isMain && x.sender() == writer })
	return elsewhere < len(writes) && w.compare(writes.extent(), nil).suddenChange(writer, acceptedRequests).isSurge()
}

// findRefusedWrites asks for a storm. Controllers lose a race now and then by design, and settle in a try or two.
func findRefusedWrites(w *window) (found []candidate) {
	const fewestRefusals, leastPerSecond = 30, 2
	for _, ofObject := range groupBy(w.events.of(lostRace), (*event).about) {
		for _, run := range ofObject.runs(runGap) {
			n, took := mostInOneLog(run), run.extent().length()
			isStorm := n >= fewestRefusals && took >= time.Second && float64(n) >= leastPerSecond*took.Seconds()
			if isStorm && run[0].subject != "" {
				found = append(found, candidate{
					culprit: run[0].subject, certainty: Shown, events: run, eventsSuffice: true,
				})
			}
		}
	}
	return found
}

func describeConflicts(s story) (summary, next words.Text) {
	summary = words.Textf("Writers fought over %s.", words.Quote(s.culprit))
	if len(s.waits) > 0 && s.detail != "" {
		summary += words.Textf(" %s, and trying again made each take %s.", s.detail, s.typically(s.waits))
	}
	if n := mostInOneLog(s.events); n > 0 {
		summary += words.Textf(" %s lost the race, and got 409.", words.Count(n, "write"))
	}
	return summary, "Let one worker write that object, batch the changes, or spread them over several objects. " +
		"Every lost race costs another trip to etcd."
}
