package testlog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Plant writes logs with every kind of evidence, and a name in each place where
// one can be. It returns their folder, and the name that it chose for each place.
func Plant(t testing.TB, choose func(place string) string) (folder string, names map[string]string) {
	t.Helper()
	folder, names = t.TempDir(), map[string]string{}
	expand := func(text string) string {
		return os.Expand(text, func(place string) string {
			if names[place] == "" {
				names[place] = choose(place)
			}
			return names[place]
		})
	}
	for _, file := range [...][2]string{
		{"kube-apiserver.log", "pods/${ownnamespace}_${ownpod}_0123456789abcdef0123456789abcdef/${owncontainer}/0.log"},
		{"audit.log", "${ownfolder}/audit.log"},
		{"etcd.log", "${ownfile}.log"},
	} {
		path := filepath.Join(folder, expand(file[1]))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(expand(Read(t, Path("planted/"+file[0])))), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return folder, names
}

// Marks chooses names for [Plant] that no output has by chance. Some look like
// numbers, lengths of time or UUIDs.
func Marks(seed uint64) func(place string) string {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(place string) string {
		n := 1e10 + random.Int64N(9e10)
		forms := []string{"zq%d", "%d", "%dms", "connection-refused-%d", "00000000-0000-4000-8000-0%d", "Zoë%d"}
		switch {
		case place == "ipv6":
			return fmt.Sprintf("2001:db8:%x::%x", 0x1000+n%0xe000, 0x1000+n/7%0xe000)
		case place == "ip" || place == "ip2":
			return fmt.Sprintf("10.%d.%d.%d", 100+n%150, 100+n/150%150, 100+n/22500%150)
		case strings.HasPrefix(place, "own"), strings.HasPrefix(place, "auditid"), place == "field", place == "build":
			forms = forms[:4] // a UUID would stay, and the others have a grammar
		}
		return fmt.Sprintf(forms[random.IntN(len(forms))], n)
	}
}
