//go:build unix

package output

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func draft(t *testing.T, path, text string) *File {
	t.Helper()
	f, err := Create(path)
	must(t, err)
	_, err = io.WriteString(f, text)
	must(t, err)
	return f
}

// expect checks every entry of the current folder, as NAME=CONTENT or NAME->TARGET.
func expect(t *testing.T, want string) {
	t.Helper()
	entries, err := os.ReadDir(".")
	must(t, err)
	var got []string
	for _, entry := range entries {
		if target, err := os.Readlink(entry.Name()); err == nil {
			got = append(got, entry.Name()+"->"+target)
		} else if content, err := os.ReadFile(entry.Name()); err == nil {
			got = append(got, entry.Name()+"="+string(content))
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestOnlyACommitReplacesTheEarlierResult(t *testing.T) {
	discard := func(f *File) error { f.Discard(); return nil }
	failedWrite := func(f *File) error {
		_ = f.file.Close()
		_, _ = f.Write([]byte("more"))
		return f.Commit()
	}
	for name, c := range map[string]struct {
		earlier, text string
		end           func(*File) error
		want, err     string
	}{
		"a new file":               {"", "new", (*File).Commit, "out=new", "<nil>"},
		"a replacement":            {"older", "new", (*File).Commit, "out=new", "<nil>"},
		"an empty result":          {"old", "", (*File).Commit, "out=", "<nil>"},
		"a discard":                {"old", "new", discard, "out=old", "<nil>"},
		"a discard of a new file":  {"", "new", discard, "", "<nil>"},
		"a failed write":           {"old", "new", failedWrite, "out=old", "cannot write out: "},
		"a part, and no other":     {"", "new", (*File).CommitPartial, "out=new", "<nil>"},
		"a part, and an older one": {"old", "new", (*File).CommitPartial, "out=old", "out is left as it was"},
		"an empty part":            {"", "", (*File).CommitPartial, "", "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if c.earlier != "" {
				must(t, os.WriteFile("out", []byte(c.earlier), 0o600))
			}
			f := draft(t, "out", c.text)
			if meanwhile, _ := os.ReadFile("out"); string(meanwhile) != c.earlier {
				t.Errorf("before the end, the file has %q", meanwhile)
			}
			if err := c.end(f); !strings.HasPrefix(fmt.Sprint(err), c.err) {
				t.Errorf("the error is %v", err)
			}
			f.Discard()
			expect(t, c.want)
		})
	}
}

func TestPermissionsAreKept(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	for _, mode := range []os.FileMode{0o640, 0o600, 0o666} {
		if mode != 0o640 { // a new file gets that from the umask
			must(t, os.Chmod("out", mode))
		}
		must(t, draft(t, "out", "new").Commit())
		if info, err := os.Stat("out"); err != nil || info.Mode() != mode {
			t.Errorf("want %v: %v, %v", mode, info.Mode(), err)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o700))
	for link, target := range map[string]string{"deep": "a/b", "a/b/up": "../../real", "out": "deep/up"} {
		must(t, os.Symlink(target, link))
	}
	for _, text := range []string{"made", "replaced"} {
		must(t, draft(t, "out", text).Commit())
		expect(t, "deep->a/b out->deep/up real="+text)
	}
}

func TestPipesAndDevicesAreWrittenDirectly(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	must(t, draft(t, pipe, "text").Commit())
	if got, err := io.ReadAll(reader); string(got) != "text" {
		t.Fatalf("the pipe gave %q: %v", got, err)
	}
	must(t, reader.Close())

	f := draft(t, os.DevNull, "text")
	if f.file.Name() != os.DevNull {
		f.Discard()
		t.Fatal("a device has a draft")
	}
	must(t, f.Commit())
}

// A shell that has redirected standard output to a file goes on using its descriptor.
func TestAnOpenDescriptorIsWrittenDirectly(t *testing.T) {
	redirected, err := os.Create(filepath.Join(t.TempDir(), "out"))
	must(t, err)
	must(t, draft(t, fmt.Sprint("/dev/fd/", redirected.Fd()), "text").Commit())
	got := make([]byte, 4)
	if _, err := redirected.ReadAt(got, 0); string(got) != "text" {
		t.Errorf("the descriptor's file has %q: %v", got, err)
	}
	must(t, redirected.Close())
}

func TestAPathThatCannotBeWrittenFailsAtOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("loop", "loop"))
	for _, path := range []string{"missing/out", "missing/", ".", "loop"} {
		if _, err := Create(path); !strings.HasPrefix(fmt.Sprint(err), "cannot write "+path+": ") {
			t.Errorf("%s: %v", path, err)
		}
	}
	expect(t, "loop->loop")
}

func TestReadOnlyFilesAndFolders(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("kept", []byte("old"), 0o400))
	must(t, os.WriteFile("out", []byte("older"), 0o600))
	if _, err := Create("kept"); err == nil {
		t.Error("a read-only file would be replaced")
	}
	must(t, os.Chmod(".", 0o500))
	must(t, draft(t, "out", "new").Commit())
	must(t, os.Chmod(".", 0o700))
	expect(t, "kept=old out=new")
}
