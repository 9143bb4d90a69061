package unwrap

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
)

// A Source is the process that printed a block, as far as it is known.
type Source struct {
	Namespace, Pod, Container string
	Host, Unit                string

	// Instance tells replicas apart where no pod is named, as a cloud's log
	// stream does.
	Instance string
}

var (
	podFolder     = regexp.MustCompile(`(?:^|/)([a-z0-9-]+)_([a-z0-9.-]+)_[0-9a-f-]{32,36}/([a-z0-9-]+)/\d+\.log`)
	containerLink = regexp.MustCompile(`(?:^|/)([a-z0-9.-]+)_([a-z0-9-]+)_([a-z0-9-]+)-[0-9a-f]{64}\.log`)
	mustGather    = regexp.MustCompile(`(?:^|/)namespaces/([a-z0-9-]+)/pods/([a-z0-9.-]+)/([a-z0-9-]+)/`)
)

// SourceOfPath returns the container that a path names, in the kubelet's
// layouts or OpenShift's must-gather.
func SourceOfPath(path string) Source {
	path = filepath.ToSlash(path)
	for _, layout := range [...]*regexp.Regexp{podFolder, mustGather} {
		if m := layout.FindStringSubmatch(path); m != nil {
			return Source{Namespace: m[1], Pod: m[2], Container: m[3]}
		}
	}
	if m := containerLink.FindStringSubmatch(path); m != nil {
		return Source{Pod: m[1], Namespace: m[2], Container: m[3]}
	}
	return Source{}
}

// Or fills what s leaves empty from other.
func (s Source) Or(other Source) Source {
	return Source{
		Namespace: cmp.Or(s.Namespace, other.Namespace),
		Pod:       cmp.Or(s.Pod, other.Pod),
		Container: cmp.Or(s.Container, other.Container),
		Host:      cmp.Or(s.Host, other.Host),
		Unit:      cmp.Or(s.Unit, other.Unit),
		Instance:  cmp.Or(s.Instance, other.Instance),
	}
}

// setName stores value if it can be the name of a pod, a host or the like. It
// copies, because a source outlives its line.
func setName(field *string, value string) {
	if isName(value) && *field != value {
		*field = strings.Clone(value)
	}
}

func isName(word string) bool {
	for i := range len(word) {
		if !isNameByte(word[i]) {
			return false
		}
	}
	return word != "" && len(word) <= 253
}

func isNameByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '-' || c == '_' || c == '.' || c == '@'
}
