package input

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// 0.log.20260101-000000, by the kubelet; name.log-20260101, by logrotate
	stampAfter = regexp.MustCompile(`^(.+)[.-](\d{8}(?:-?\d+)?)$`)
	// name-20260101-000000.log, by kube-log-runner; audit-2026-01-01T00-00-00.000.log
	stampInside = regexp.MustCompile(`^(.+)-(\d{8}-\d{6}|\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3})(\.\w+)?$`)
	// name.log.2 and syslog.2, by logrotate, which gives the oldest the highest number
	countAfter = regexp.MustCompile(`^(.*\D)\.(\d{1,3})$`)
	// The kubelet numbers a container's logs by its restarts.
	restartLog = regexp.MustCompile(`^(\d+)\.log$`)
)

// An Age places a file among the rotated files of its log.
type Age struct {
	// Family is the same for all the files of one log.
	Family string

	restart int
	count   int
	stamp   string
}

// AgeOf reads a path as the common rotators name them.
func AgeOf(path string) Age {
	path, _ = splitCompression(path)
	folder, name := filepath.Split(path)
	a := Age{stamp: "~"} // the current file sorts after any stamp
	if m := stampInside.FindStringSubmatch(name); m != nil {
		name, a.stamp = m[1]+m[3], m[2]
	} else if m := stampAfter.FindStringSubmatch(name); m != nil {
		name, a.stamp = m[1], m[2]
	} else if m := countAfter.FindStringSubmatch(name); m != nil {
		name = m[1]
		a.count, _ = strconv.Atoi(m[2])
		a.count++
	}
	if m := restartLog.FindStringSubmatch(name); m != nil {
		name = "0.log"
		a.restart, _ = strconv.Atoi(m[1])
	}
	a.Family = folder + name
	return a
}

// Compare orders the files of a family from oldest to newest.
func (a Age) Compare(b Age) int {
	return cmp.Or(cmp.Compare(a.restart, b.restart), cmp.Compare(b.count, a.count), cmp.Compare(a.stamp, b.stamp))
}

// IsRotationTemp reports whether path is a file that the kubelet is still
// compressing into. The plain one is beside it.
func IsRotationTemp(path string) bool {
	name, ok := strings.CutSuffix(filepath.Base(path), ".tmp")
	return ok && stampAfter.MatchString(name)
}

func groupRotated(files []File) (streams []Stream) {
	index, ages := map[string]int{}, map[string]Age{}
	for _, f := range files {
		if IsRotationTemp(f.Path) {
			continue
		}
		age := AgeOf(f.Path)
		i, known := index[age.Family]
		if !known {
			i, streams = len(streams), append(streams, nil)
			index[age.Family] = i
		}
		streams[i], ages[f.Path] = append(streams[i], f), age
	}
	for _, stream := range streams {
		slices.SortStableFunc(stream, func(a, b File) int { return ages[a.Path].Compare(ages[b.Path]) })
	}
	return streams
}
